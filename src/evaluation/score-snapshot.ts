import type { AttemptOutcome, Reference } from '../journal/events.js';
import { type EvaluatorSetup, runEvaluator } from './evaluator.js';
import type { EvaluatorReport } from './report.js';
import type { SnapshotStore } from './snapshots.js';
import { outcomeOf } from './verdict.js';

/** Calls an evaluator on a stored submission. Throws a Fault when its sandbox could not call it. */
export async function scoreSnapshot(
  store: SnapshotStore,
  submission: number,
  setup: EvaluatorSetup,
  references: readonly Reference[],
  signal: AbortSignal,
): Promise<{ report: EvaluatorReport; outcome: AttemptOutcome }> {
  const manifest = await store.manifest(submission);
  const report = await runEvaluator(setup, (folder) => store.restoreOutput(manifest, folder), signal);
  const submitted = (instance: string): boolean => manifest.output.some(({ path }) => path.startsWith(`${instance}/`));
  return { report, outcome: outcomeOf(report, references, submitted, setup.limits) };
}
