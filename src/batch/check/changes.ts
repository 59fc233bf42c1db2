import { join } from 'node:path';
import type { Change, Conditions } from '../../journal/events.js';
import { readJournal } from '../../journal/read.js';
import { agentHasRun } from '../../journal/state.js';
import { packageDigest } from '../../tasks/digest.js';
import { changesBetween, imageChange, packageChange } from '../plan/conditions.js';
import { type Plan, tasksToRun } from '../plan/plan.js';
import type { CheckedBackend } from './sandbox.js';

/** Whether the output folder holds work of an agent's that is to stay part of the batch. */
export async function hasKeptWork(plan: Plan): Promise<boolean> {
  const planned = new Map(plan.tasks.map((task) => [task.ref.name, task]));
  for (const { name } of plan.existing?.tasks ?? []) {
    const { state } = planned.get(name) ?? (await readJournal(join(plan.outDir, name)));
    if (state && agentHasRun(state)) return true;
  }
  return false;
}

/** How this command differs, in what bears on a score, from the work that has been done. */
export async function findChanges(plan: Plan, conditions: Conditions, sandbox?: CheckedBackend): Promise<Change[]> {
  if (!plan.existing) return [];
  const changes = changesBetween(plan.existing.conditions, conditions);
  for (const name of sandbox?.works ? sandbox.imageNames : []) {
    const base = await sandbox?.backend.identify(name);
    if (base) changes.push(...imageChange(plan.existing.images, base));
  }
  for (const { ref, state, package: found } of tasksToRun(plan)) {
    if (!state || !agentHasRun(state)) continue;
    if (state.finished) changes.push(...changesBetween(state.conditions, conditions));
    if (found)
      changes.push(...packageChange(ref.name, state.preparation?.package_digest, await packageDigest(found.folder)));
  }
  return [...new Map(changes.map((change) => [JSON.stringify(change), change])).values()];
}
