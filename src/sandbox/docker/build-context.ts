import { createHash } from 'node:crypto';
import { lstat, mkdtemp, readFile, readlink, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PassThrough, type Readable } from 'node:stream';
import dockerignore from '@balena/dockerignore';
import { create } from 'tar';
import { unlessMissing } from '../../support/files.js';
import { sha256OfFile } from '../../support/hash.js';
import { walk } from '../../support/walk.js';

/** The name under which the text to build joins the context. */
export const GENERATED_DOCKERFILE = '.harness.Dockerfile';

async function contextEntries(folder: string): Promise<string[]> {
  const rules = (await unlessMissing(readFile(join(folder, '.dockerignore'), 'utf8'))) ?? '';
  const ignore = (dockerignore as unknown as typeof dockerignore.default)({ ignorecase: false }).add(rules);
  const entries: string[] = [];
  for await (const { path } of walk(folder)) if (!ignore.ignores(path)) entries.push(path);
  return entries;
}

/** Changes whenever anything that a build could copy does. */
export async function contextDigest(folder: string): Promise<string> {
  const hash = createHash('sha256');
  for (const entry of await contextEntries(folder)) {
    const path = join(folder, entry);
    const stats = await lstat(path);
    const content = stats.isFile() ? await sha256OfFile(path) : stats.isSymbolicLink() ? await readlink(path) : '';
    hash.update(JSON.stringify([entry, stats.mode & 0o100, content]));
  }
  return hash.digest('hex');
}

/** Lends `use` a tar stream of the folder and the Dockerfile's text. */
export async function withContext<T>(folder: string, text: string, use: (tar: Readable) => Promise<T>): Promise<T> {
  const temporary = await mkdtemp(join(tmpdir(), 'naturebench-build-'));
  try {
    await writeFile(join(temporary, GENERATED_DOCKERFILE), text);
    await create({ cwd: temporary, file: join(temporary, 'generated.tar') }, [GENERATED_DOCKERFILE]);
    const entries = (await contextEntries(folder)).map((entry) => `./${entry}`);
    const archive = create({ cwd: folder, noDirRecurse: true, portable: true }, [
      ...entries,
      `@${join(temporary, 'generated.tar')}`,
    ]);
    const stream = new PassThrough();
    archive.on('error', (error) => stream.destroy(error as Error)).pipe(stream);
    return await use(stream);
  } finally {
    await rm(temporary, { recursive: true, force: true });
  }
}
