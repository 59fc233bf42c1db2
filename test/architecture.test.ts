import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CHECKOUT } from './support/rig.js';

const read = (path: string) => readFileSync(join(CHECKOUT, path), 'utf8');
const PARTS = [...read('docs/architecture.md').matchAll(/^\| (\d+) +\| `([^`]+)`/gm)]
  .map(([, layer, part]) => ({ layer: Number(layer), path: `src/${part}` }))
  .sort((a, b) => b.path.length - a.path.length);
const partOf = (path: string) => PARTS.find((part) => `${path}/`.startsWith(`${part.path}/`));

function importsIn(folder: string) {
  const files = readdirSync(join(CHECKOUT, folder), { recursive: true }).filter((name) => name.endsWith('.ts'));
  return files.flatMap((name) =>
    [...read(join(folder, name)).matchAll(/(?:from |import\(|import )'(\.[^']+)\.js'/g)].map(([, to]) => ({
      from: join(folder, name),
      to: `${join(folder, name, '..', to)}.ts`,
    })),
  );
}

test('imports run down the layers of docs/architecture.md', () => {
  const imports = importsIn('src');
  expect(imports.length).toBeGreaterThan(1000);
  const isAllowed = ({ from, to }) =>
    partOf(from) && (partOf(from) === partOf(to) || partOf(from).layer > partOf(to)?.layer);
  expect(imports.filter((each) => !isAllowed(each))).toEqual([]);
  expect(PARTS.filter((part) => !imports.some(({ from, to }) => [from, to].map(partOf).includes(part)))).toEqual([]);
});

test('the built-in adapters import nothing of the harness but its public API', () => {
  expect(importsIn('agents').filter(({ to }) => !to.startsWith('agents/'))).toEqual([]);
});
