import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { exits, lab } from '../support/lab.js';
import { scratch, writeTree } from '../support/scratch.js';
import { test } from '../support/slow.js';
import { adapter } from './fixtures.js';

const NAME = 'tiny-cli';

function tarball(version: string) {
  const folder = writeTree(scratch(), {
    'package/package.json': { name: NAME, version, scripts: { postinstall: 'exit 1' } },
    'package/cli.js': `const fs = require('node:fs');
      console.log('version ${version}');
      fs.writeFileSync('started', '');
      if (fs.readFileSync(process.env.DATA_DIR + '/name.txt', 'utf8') === 'slow' && !fs.existsSync('go'))
        setTimeout(() => {}, 600000);`,
  });
  return execFileSync('tar', ['-cz', '-C', folder, 'package']);
}

/** A workbench whose npm knows one package, from a registry on loopback, and an adapter for that package. */
async function registryLab() {
  const registry = { versions: ['1.0.0', '1.1.0'], downloads: [] as string[] };
  const tarballs = Object.fromEntries(['1.0.0', '1.1.0', '1.2.0'].map((version) => [version, tarball(version)]));
  const server = createServer((request, response) => {
    const wanted = /([\d.]+)\.tgz$/.exec(request.url)?.[1];
    if (wanted) registry.downloads.push(wanted);
    if (wanted) return response.end(tarballs[wanted]);
    if (request.url !== `/${NAME}`) return response.writeHead(404).end('{}');
    const entry = (version) => [version, { name: NAME, version, dist: { tarball: `${url}/${NAME}/-/${version}.tgz` } }];
    const versions = Object.fromEntries(registry.versions.map(entry));
    response.writeHead(200, { 'content-type': 'application/json', 'cache-control': 'no-store' });
    response.end(JSON.stringify({ name: NAME, versions, 'dist-tags': { latest: registry.versions.at(-1) } }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const bench = lab({ env: { npm_config_registry: url, npm_config_offline: 'false' } });
  writeTree(bench.dir, {
    'agents/tiny.ts': adapter(`name: 'tiny', cli: { package: '${NAME}', version: '1.0.0' },
      command: ({ node, nodeModules }) => [...node, nodeModules + '/${NAME}/cli.js']`),
  });
  return { bench, registry };
}

test('the pinned CLI is installed once, without its scripts, for every task and batch', async () => {
  const { bench, registry } = await registryLab();
  for (const name of ['a', 'b']) bench.task(name);
  await exits(0, bench.run(bench.args('--agent', 'tiny', '--max-workers', '2')));
  expect([bench.log('a', 'tiny'), bench.log('b', 'tiny')]).toEqual(['version 1.0.0\n', 'version 1.0.0\n']);

  registry.versions = [];
  bench.out = join(bench.dir, 'second');
  await exits(0, bench.run(bench.args('--agent', 'tiny')));
  expect(bench.result('a')).toMatchObject({ status: 'success', conditions: { agent_version: '1.0.0' } });
  expect(registry.downloads).toEqual(['1.0.0']);
});

test('a batch keeps to the version that a tag stood for when it began', async () => {
  const { bench, registry } = await registryLab();
  bench.task('slow');
  const args = bench.args('--agent', 'tiny', '--agent-version', 'latest');
  const first = bench.start(args);
  await first.until(() => existsSync(bench.workspace('slow', 'started')));
  await exits(130, first.kill('SIGINT'));
  registry.versions.push('1.2.0');
  writeFileSync(bench.workspace('slow', 'go'), '');

  const { output } = await exits(2, bench.run(bench.args('--agent', 'tiny', '--agent-version', '1.2.0')));
  expect(output).toMatch(/1\.1\.0.*1\.2\.0/);
  await exits(0, bench.run(args));
  expect(bench.log('slow', 'tiny')).toBe('version 1.1.0\nversion 1.1.0\n');
  expect(bench.result('slow').conditions.agent_version).toBe('1.1.0');
});

test('a version that does not exist is refused in the check', async () => {
  const { bench } = await registryLab();
  bench.task('t');
  const { output } = await exits(2, bench.run(bench.args('--agent', 'tiny', '--agent-version', '9.9.9')));

  expect(output).toMatch(/tiny-cli@9\.9\.9.*Check --agent-version/s);
  expect(existsSync(bench.out)).toBe(false);
});
