import { EMPTY_TOTALS, mergeTotals, type UsageTotals } from '../models/usage.js';
import { isoTime } from '../support/time.js';
import { FORMAT_VERSION } from './events.js';
import { type BestScore, bestScoreOf, resultOf, type TaskResult } from './result.js';
import type { TaskState } from './state.js';

/** `run_summary.json`. It covers the whole batch, whichever tasks the last command ran. */
export interface BatchSummary {
  total_tasks: number;
  successes: number;
  scored_tasks: number;
  average_best_aggregate_improvement: number | null;
  total_duration: number;
  average_duration: number;
  timestamp: string;
  format: number;
  /** `missing` names the tasks that have no outcome yet: not started, interrupted or met by a fault. */
  coverage: { finished: number; total: number; missing: string[] };
  usage: UsageTotals;
  results: (TaskResult & BestScore)[];
}

export function summaryOf(
  states: readonly TaskState[],
  batch: { seconds: number; at: number; live: boolean },
): BatchSummary {
  const live = batch.live ? { at: batch.at } : undefined;
  const results = states.map((state) => ({ ...resultOf(state, live), ...bestScoreOf(state) }));
  // A task that was cut short has had less than its budget, so its best so far is not a score yet.
  const scores = results.flatMap((each) => (each.finished ? (each.best_aggregate_improvement ?? []) : []));
  const missing = results.filter((each) => !each.finished).map((each) => each.task_name);
  return {
    total_tasks: results.length,
    successes: results.filter((each) => each.status === 'success').length,
    scored_tasks: scores.length,
    average_best_aggregate_improvement: scores.length > 0 ? scores.reduce((a, b) => a + b) / scores.length : null,
    total_duration: batch.seconds,
    average_duration: results.length > 0 ? batch.seconds / results.length : 0,
    timestamp: isoTime(batch.at),
    format: FORMAT_VERSION,
    coverage: { finished: results.length - missing.length, total: results.length, missing },
    usage: results.map((each) => each.usage).reduce(mergeTotals, EMPTY_TOTALS),
    results,
  };
}
