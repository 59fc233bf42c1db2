import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { Header } from 'tar';
import { onTestFinished } from 'vitest';
import { Dataset } from '../../src/tasks/download/dataset.js';
import { scratch, writeTree } from '../support/scratch.js';
import { startHub } from '../support/stand-in-hub.js';

export const ID = 's41592-000-00001-x';
export const BIG = 'problem/data/lakes/big.bin';
export const CORE = { 'metadata.json': '{}', 'evaluation/evaluator.py': 'pass', 'problem/README.md': 'Predict.' };
export const PLAIN = {
  ...CORE,
  [BIG]: randomBytes(100_000).toString('hex'),
  'problem/data/lakes/empty': '',
  'problem/data/lakes/año 50%#?.csv': 'a,b',
};
export const UNPACKED = { ...CORE, 'problem/data/a.csv': '1', 'problem/data/b.csv': '2' };
export const PACKED = {
  ...CORE,
  'problem/data_archives/1.tar.gz': archive({ path: 'data/a.csv', content: '1' }),
  'problem/data_archives/2.tar.gz': archive({ path: 'data/b.csv', content: '2' }),
};

/** A .tar.gz with exactly these headers, however odd. */
export function archive(...entries) {
  const blocks = entries.flatMap(({ content = '', ...fields }) => {
    const [head, body] = [Buffer.alloc(512), Buffer.from(content)];
    new Header({ type: 'File', mode: 0o644, mtime: new Date(1e12), size: body.length, ...fields }).encode(head);
    return [head, body, Buffer.alloc(-body.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}

/** Every file below a folder with its text, and every link as `-> target`. */
export function contents(folder, prefix = '') {
  const entries = readdirSync(join(folder, prefix)).flatMap((name) => {
    const path = join(folder, prefix, name);
    if (lstatSync(path).isDirectory()) return Object.entries(contents(folder, join(prefix, name)));
    return [[join(prefix, name), lstatSync(path).isFile() ? readFileSync(path, 'utf8') : `-> ${readlinkSync(path)}`]];
  });
  return Object.fromEntries(entries);
}

/** A hub with the task `ID` and one more, and an empty data folder. Each `dataset()` is like a new run. */
export async function setUp(files = PLAIN, hubOptions = {}) {
  const packages = { [ID]: writeTree(scratch(), files), [`${ID}2`]: writeTree(scratch(), UNPACKED) };
  const hub = await startHub({ packages, ...hubOptions });
  onTestFinished(() => hub.close());
  const dataDir = join(scratch(), 'data');
  const dataset = ({ env = {}, ...options } = {}) =>
    new Dataset({
      datasetId: hub.datasetId,
      dataDir,
      env: { HF_ENDPOINT: hub.url, ...env },
      retryDelayMs: 1,
      ...options,
    });
  /** The requests that could have brought content: for a large file, not those that were redirected. */
  const transfers = (path) =>
    hub.requests.filter((r) => r.path.endsWith(path) && r.server === (/\.(bin|gz)$/.test(path) ? 'storage' : 'hub'));
  return { hub, dataDir, dataset, transfers, link: join(dataDir, 'tasks', ID) };
}

/** Fetches `ID` in a process of its own, which kills itself at the first progress in the phase `dieIn`. */
export function fetchInProcess(hub, dataDir, dieIn = '') {
  const script = fileURLToPath(new URL('fetch-process.mjs', import.meta.url));
  const child = spawn(process.execPath, [script, hub.datasetId, dataDir, ID, dieIn], {
    env: { PATH: '/usr/bin:/bin', HF_ENDPOINT: hub.url },
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  return { child, ended: once(child, 'exit').then(([code, signal]) => code ?? signal) };
}
