import { createHash } from 'node:crypto';
import { constants, copyFile, type FileHandle, mkdir, open, readdir, readFile, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import type { SnapshotSummary } from '../journal/events.js';
import { bestAttempt, isEnvironmentFault, type TaskState } from '../journal/state.js';
import { exists, opaqueName, syncFolder, unlessMissing, writeAtomic } from '../support/files.js';
import { captureOutput, captureSource } from './capture.js';
import type { EvaluationLimits } from './limits.js';

const CHUNK_BYTES = 2 ** 20;

const filesSchema = z.array(z.object({ path: z.string(), size: z.number(), sha256: z.string() }));
const manifestSchema = z.object({
  output: filesSchema,
  output_folders: z.array(z.string()),
  source: filesSchema,
  source_complete: z.boolean(),
});
export type Manifest = z.infer<typeof manifestSchema>;

export interface SubmissionFolders {
  output: string;
  /** Where its source code is, if that is known. */
  workspace?: string;
}

/** A task's submissions as they were when made: a manifest each, and their files under the hash of their content. */
export class SnapshotStore {
  private readonly folder: string;
  private readonly objects: string;

  constructor(taskFolder: string) {
    this.folder = join(taskFolder, 'snapshots');
    this.objects = join(this.folder, 'objects');
  }

  /** Throws a Refusal for an output that is missing or past a limit. */
  async take(submission: number, from: SubmissionFolders, limits: EvaluationLimits): Promise<SnapshotSummary> {
    await mkdir(this.objects, { recursive: true });
    const keep = this.keep.bind(this);
    const output = await captureOutput(from.output, keep, limits);
    const source = from.workspace ? await captureSource(from.workspace, keep) : { files: [], complete: false };
    const manifest: Manifest = {
      output: output.files,
      output_folders: output.folders,
      source: source.files,
      source_complete: source.complete,
    };
    await syncFolder(this.objects);
    await writeAtomic(this.manifestPath(submission), JSON.stringify(manifest));
    const output_bytes = output.files.reduce((sum, file) => sum + file.size, 0);
    return { output_files: output.files.length, output_bytes, refused: output.refused };
  }

  async manifest(submission: number): Promise<Manifest> {
    return manifestSchema.parse(JSON.parse(await readFile(this.manifestPath(submission), 'utf8')));
  }

  /** False once the quota, or `clean`, has removed some of the output. */
  async hasOutput(submission: number): Promise<boolean> {
    const manifest = await unlessMissing(this.manifest(submission));
    for (const file of manifest?.output ?? []) if (!(await exists(join(this.objects, file.sha256)))) return false;
    return manifest !== undefined;
  }

  /** Undefined if the output has no such file, or a larger one than `maxBytes`. */
  async outputText(manifest: Manifest, path: string, maxBytes: number): Promise<string | undefined> {
    const file = manifest.output.find((each) => each.path === path && each.size <= maxBytes);
    return file && readFile(join(this.objects, file.sha256), 'utf8');
  }

  /** Writes a copy of a submission's output, which an evaluator is free to change. */
  async restoreOutput(manifest: Manifest, target: string): Promise<void> {
    for (const folder of manifest.output_folders) await mkdir(join(target, folder), { recursive: true });
    for (const file of manifest.output) {
      await copyFile(join(this.objects, file.sha256), join(target, file.path), constants.COPYFILE_FICLONE);
    }
  }

  /**
   * Keeps every attempt's source, the outputs of the best and latest attempts and of those still to be scored, and as
   * many more outputs, newest first, as fit the quota. Gives the number of files removed. No `take` may be under way.
   */
  async prune(state: TaskState, quotaBytes: number): Promise<number> {
    const unscored = [...state.pending, ...state.attempts.filter((each) => isEnvironmentFault(each.outcome))];
    const needed = new Set([bestAttempt(state), state.attempts.at(-1), ...unscored].map((each) => each?.submission));
    const all = [...state.attempts, ...state.pending].filter((each) => each.snapshot).reverse();
    all.sort((a, b) => Number(needed.has(b.submission)) - Number(needed.has(a.submission)));

    const kept = new Set<string>();
    let spentBytes = 0;
    for (const { submission } of all) {
      const { output, source } = await this.manifest(submission);
      const added = new Map(output.filter((file) => !kept.has(file.sha256)).map((file) => [file.sha256, file.size]));
      const bytes = needed.has(submission) ? 0 : [...added.values()].reduce((a, b) => a + b, 0);
      if (bytes === 0 || spentBytes + bytes <= quotaBytes) {
        spentBytes += bytes;
        for (const hash of added.keys()) kept.add(hash);
      }
      for (const file of source) kept.add(file.sha256);
    }
    const surplus = ((await unlessMissing(readdir(this.objects))) ?? []).filter((name) => !kept.has(name));
    for (const name of surplus) await rm(join(this.objects, name), { force: true });
    return surplus.length;
  }

  private manifestPath(submission: number): string {
    return join(this.folder, `${submission}.json`);
  }

  /** Reads the file first without copying it, since most files are the same as in the last submission. */
  private async keep(file: FileHandle, size: number): Promise<{ size: number; sha256: string }> {
    const temporary = join(this.objects, `${opaqueName()}.tmp`);
    try {
      const seen = await digest(file, size);
      if (await exists(join(this.objects, seen.sha256))) return seen;
      const copy = await open(temporary, 'wx');
      try {
        const copied = await digest(file, size, copy);
        await copy.datasync();
        await rename(temporary, join(this.objects, copied.sha256));
        return copied;
      } catch (error) {
        await rm(temporary, { force: true });
        throw error;
      } finally {
        await copy.close();
      }
    } finally {
      await file.close();
    }
  }
}

async function digest(file: FileHandle, limit: number, copy?: FileHandle): Promise<{ size: number; sha256: string }> {
  const hash = createHash('sha256');
  const buffer = Buffer.allocUnsafe(Math.min(limit, CHUNK_BYTES));
  let size = 0;
  while (size < limit) {
    const { bytesRead } = await file.read(buffer, 0, Math.min(buffer.length, limit - size), size);
    if (bytesRead === 0) break;
    hash.update(buffer.subarray(0, bytesRead));
    await copy?.appendFile(buffer.subarray(0, bytesRead));
    size += bytesRead;
  }
  return { size, sha256: hash.digest('hex') };
}
