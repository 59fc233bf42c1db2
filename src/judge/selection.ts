import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { readBatchFile } from '../batch/folder/batch-file.js';
import type { Host } from '../batch/plan/plan.js';
import { resolvePath } from '../support/env.js';
import { UsageError } from '../support/errors.js';
import { isFile, unlessMissing } from '../support/files.js';
import { Problems } from '../support/problems.js';
import { didYouMean } from '../support/suggest.js';
import { TASK_SETS } from '../tasks/catalogue.js';
import { readTaskList } from '../tasks/task-list.js';

/** The trials in a folder, in order, or else the folder itself. */
export async function batchFolders(outDir: string): Promise<string[]> {
  if (await readBatchFile(outDir)) return [outDir];
  const names = ((await unlessMissing(readdir(outDir))) ?? []).filter((name) => /^trial-\d+$/.test(name));
  const trials: string[] = [];
  for (const name of names.sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))) {
    if (await readBatchFile(join(outDir, name))) trials.push(join(outDir, name));
  }
  return trials.length > 0 ? trials : [outDir];
}

/** Which of a batch's tasks some names, task sets and list files stand for. With none of them, all. */
export async function chooseTasks(
  words: readonly string[],
  known: readonly string[],
  host: Host,
): Promise<Set<string>> {
  if (words.length === 0) return new Set(known);
  const problems = new Problems();
  const chosen = new Set<string>();
  const namesOf = async (word: string): Promise<readonly string[]> => {
    if (known.includes(word)) return [word];
    if (word === 'all') return known;
    const path = resolvePath(word, host.cwd, host.env);
    const listed = async (): Promise<string[]> => (await readTaskList(path)).map((entry) => entry.name);
    const set = TASK_SETS.get(word) ?? ((await isFile(path)) ? await listed() : undefined);
    const names = set?.filter((name) => known.includes(name)) ?? [];
    if (names.length > 0) return names;
    throw new UsageError(`--tasks: ${word} names no task of this batch.`, didYouMean(word, known));
  };
  for (const word of words) for (const name of (await problems.from(() => namesOf(word))) ?? []) chosen.add(name);
  problems.throwAny();
  return chosen;
}
