import { constants, copyFile, link, mkdir, readdir, realpath, rename, rm, stat, symlink } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { exists, isInside, unlessMissing } from '../support/files.js';
import { walk } from '../support/walk.js';
import { CATALOGUE } from './catalogue.js';

/** Up to this size a package that cannot be linked or cloned is copied. */
const COPY_BYTES = 2 * 2 ** 30;

/** Whether a path gives away a catalogue task's id, and with it the source paper. */
export function revealsCase(path: string, task: string): boolean {
  return CATALOGUE.has(task) && path.toLowerCase().replaceAll('_', '-').includes(task);
}

/** The nearest folder at or above `path` that does not give the task away. */
export function discreetAncestor(path: string, task: string): string {
  return revealsCase(path, task) ? discreetAncestor(dirname(path), task) : path;
}

/** Whether any link in the folder leads out of it, as in a Hugging Face cache. A sandbox could not follow that. */
export async function hasOutwardLinks(folder: string): Promise<boolean> {
  for await (const { path, entry } of walk(folder)) {
    const target = entry.isSymbolicLink() ? await unlessMissing(realpath(join(folder, path))) : undefined;
    if (target && !isInside(target, folder)) return true;
  }
  return false;
}

/**
 * Makes a twin of a package at the first of `targets` that works, out of hard links or clones, or else as a copy if
 * it is small. Links that lead out of the package become what they lead to. Undefined when nothing works.
 */
export async function twinPackage(folder: string, targets: readonly string[]): Promise<string | undefined> {
  // One that an earlier harness made may be mounted in a sandbox that still runs.
  for (const target of targets) if (await exists(target).catch(() => false)) return target;
  for (const copyBytes of [0, COPY_BYTES]) {
    for (const target of targets) {
      const partial = `${target}.partial`;
      try {
        await rm(partial, { recursive: true, force: true });
        await mkdir(dirname(target), { recursive: true });
        await twin(folder, partial, { root: folder, copyBytes }, 0);
        await rename(partial, target);
        return target;
      } catch {
        await rm(partial, { recursive: true, force: true }).catch(() => undefined);
      }
    }
  }
  return undefined;
}

async function twin(from: string, to: string, job: { root: string; copyBytes: number }, depth: number): Promise<void> {
  if (depth > 64) throw new Error(`${from} is in a loop of links.`);
  const real = await unlessMissing(realpath(from));
  if (!real) return;
  // A link inside the package stays one: from `problem/` to the hidden data, it must go on leading nowhere.
  if (real !== from && isInside(real, job.root)) return symlink(relative(dirname(from), real) || '.', to);
  const stats = await stat(real);
  if (stats.isDirectory()) {
    await mkdir(to);
    for (const name of await readdir(real)) await twin(join(from, name), join(to, name), job, depth + 1);
  } else if (stats.isFile()) {
    await link(real, to)
      .catch(() => copyFile(real, to, constants.COPYFILE_FICLONE_FORCE))
      .catch((error) => {
        job.copyBytes -= stats.size;
        if (job.copyBytes < 0) throw error;
        return copyFile(real, to);
      });
  }
}
