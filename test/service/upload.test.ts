import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Pax } from 'tar';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { writeTree } from '../support/tree.js';
import { until } from '../support/until.js';
import { openWorkbench } from '../support/workbench.js';
import { answerTar, startService, tarOf } from './service.js';

const MIB = 2 ** 20;
const bench = openWorkbench();
let service: Awaited<ReturnType<typeof startService>>;
let refused: Awaited<ReturnType<typeof registered>>;
beforeAll(async () => {
  const limits = ['--max-snapshot-size', '16m', '--max-snapshot-files', '10', '--max-queued-submissions', '0'];
  service = await startService(bench, limits);
  refused = await registered('refused');
});
afterAll(bench.close);

function registered(name: string, fields = {}) {
  bench.task(name);
  return service.register(name, { out_dir: null, ...fields });
}

/** Sends the first half of an archive, and resolves once the service is unpacking it. */
async function beginUpload(token: string, archive: Buffer) {
  const { outgoing, reply } = service.open('POST', '/evaluate', token);
  outgoing.write(archive.subarray(0, archive.length / 2));
  await until(() => service.uploadFolders().length > 0);
  return { outgoing, reply, rest: archive.subarray(archive.length / 2) };
}

test('a tar or tar.gz of the output folder is scored, with the token in the header or the query', async () => {
  const task = await registered('remote');
  const remote = writeTree(join(bench.dir, 'remote'), {
    'output/main/answer.txt': '15',
    'output/big': Buffer.alloc(9 * MIB),
  });
  const tar = (...args: string[]) => execFileSync('tar', args, { cwd: remote, maxBuffer: 32 * MIB });
  expect((await task.upload(tar('-C', 'output', '-czf', '-', '.'))).body).toMatchObject({
    attempt: 1,
    aggregate_improvement: 0.5,
  });
  const wrapped = await service.send('POST', `/evaluate?eval_token=${task.token}`, tar('-cf', '-', 'output'));
  expect(wrapped.body).toMatchObject({ attempt: 2, aggregate_improvement: 0.5 });
  expect((await service.send('POST', '/evaluate', answerTar(20))).code).toBe(400);
  expect((await service.send('POST', '/evaluate', tar('-cf', '-', 'output'), 'unknown')).code).toBe(404);
  expect(service.uploadFolders()).toEqual([]);
});

test('a time that no file can have is ignored', async () => {
  const record = tarOf({ path: 'header', type: 'ExtendedHeader', content: '14 mtime=1e30\n' }).subarray(0, 1024);
  const reply = await (await registered('timeless')).upload(Buffer.concat([record, answerTar(15)]));
  expect(reply.body).toMatchObject({ aggregate_improvement: 0.5 });
});

const files = (count: number, path: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => ({ path: path(n) }));
const escaped = join(bench.dir, 'escaped');

test.each([
  ['a path with ..', 400, /leads outside/, tarOf({ path: '../../../escaped' })],
  ['an absolute path', 400, /leads outside/, tarOf({ path: escaped })],
  ['a symbolic link', 400, /link or special/, tarOf({ path: 'main', type: 'SymbolicLink', linkpath: bench.dir })],
  ['a hard link', 400, /link or special/, tarOf({ path: 'a' }, { path: 'b', type: 'Link', linkpath: 'a' })],
  ['a pipe', 400, /link or special/, tarOf({ path: 'pipe', type: 'FIFO' })],
  ['a device', 400, /link or special/, tarOf({ path: 'null', type: 'CharacterDevice' })],
  ['a file used as a folder', 400, /as a folder/, tarOf({ path: 'a' }, { path: 'a/b' })],
  [
    'a name that is too long',
    400,
    /no file can have/,
    Buffer.concat([new Pax({ path: 'x'.repeat(300) }).encode(), tarOf({ path: 'a' })]),
  ],
  ['a cut tar', 400, /damaged/, tarOf({ path: 'a', size: MIB })],
  ['a cut tar.gz', 400, /damaged/, gzipSync(answerTar(15)).subarray(0, -10)],
  ['bytes that are no archive', 400, /damaged/, Buffer.alloc(2000, 'PK\0')],
  ['a tar.gz that is compressed again', 400, /neither/, gzipSync(gzipSync(answerTar(15)))],
  ['a compression bomb', 413, /larger than/, gzipSync(tarOf({ path: 'zeros', content: Buffer.alloc(32 * MIB) }))],
  ['a bomb of padding', 413, /no file in it/, gzipSync(Buffer.concat([answerTar(15), Buffer.alloc(32 * MIB)]))],
  ['too many files', 413, /more than 10/, tarOf(...files(11, (n) => `${n}`))],
  ['one file too many times', 413, /more than 10/, tarOf(...files(11, () => 'a'))],
  ['too many implied folders', 413, /more than 10/, tarOf(...files(3, (n) => `${n}/a/b/c`))],
  ['a large JSON body', 413, /larger than/, Buffer.alloc(2 * MIB, ' ')],
])('%s is refused, uses no attempt and leaves nothing', async (_what, code, error, archive) => {
  const reply = await refused.upload(archive);
  expect(reply).toMatchObject({ code, body: { error: expect.stringMatching(error) } });
  expect(await refused.best()).toMatchObject({ total_attempts: 0 });
  expect(service.uploadFolders()).toEqual([]);
  expect(existsSync(escaped)).toBe(false);
});

test('the clock runs during an upload, and one that ends after the deadline is refused', async () => {
  const task = await registered('late', { timeout: 3600 });
  await task.timer('start');
  const { outgoing, reply, rest } = await beginUpload(task.token, answerTar(15));
  const { elapsed_seconds } = await task.time();
  await until(async () => (await task.time()).elapsed_seconds > elapsed_seconds);
  expect(await task.time()).toMatchObject({ is_paused: false, total_paused_seconds: 0 });
  await service.register('late', { timeout: 0.01 });
  outgoing.end(rest);
  expect((await reply).code).toBe(403);
  expect(await task.best()).toMatchObject({ total_attempts: 0 });
});

test('an upload whose token is revoked on the way is refused', async () => {
  const { outgoing, reply, rest } = await beginUpload((await registered('revoked')).token, answerTar(15));
  const task = await service.register('revoked', { eval_token: 'its-successor' });
  outgoing.end(rest);
  expect((await reply).code).toBe(404);
  expect(await task.best()).toMatchObject({ total_attempts: 0 });
});

test('an upload takes a place in the queue, and a broken-off one gives it back and adds no attempt', async () => {
  const task = await registered('dropped');
  const { outgoing } = await beginUpload(task.token, gzipSync(tarOf({ path: 'a', content: randomBytes(MIB) })));
  expect((await task.upload(answerTar(15))).code).toBe(429);
  outgoing.destroy();
  await until(() => service.uploadFolders().length === 0);
  expect((await task.upload(answerTar(15))).body).toMatchObject({ attempt: 1, aggregate_improvement: 0.5 });
});
