import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Refusal } from '../../evaluation/limits.js';
import type { ReadyTask } from './task.js';

/** Makes the one submission of a task whose scores are hidden. An output that cannot be taken counts as an empty one. */
export async function handIn({ live, submissions, journal }: ReadyTask): Promise<void> {
  await live.enter(false);
  try {
    await submissions.submit({ output: join(live.workspace, 'output'), workspace: live.workspace }, null);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    journal.flag('refused_files', `The output was scored as empty: ${error.message}`);
    const empty = join(live.path, 'empty');
    await mkdir(empty, { recursive: true });
    await submissions.submit({ output: empty }, null);
  }
}
