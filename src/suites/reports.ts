import type { BatchSummary } from '../journal/summary.js';
import { scoreOf, wasRescored } from '../rescore/differences.js';
import type { Rescoring } from '../rescore/rescore.js';
import { loadSuite, type SuiteName } from './registry.js';
import type { GradedTask, SuiteReport } from './suite.js';

/** The suite that a batch runs. A batch never mixes one with other tasks. */
export function suiteOf(summary: BatchSummary): SuiteName | undefined {
  return summary.results[0]?.suite;
}

export function gradedTasks(summary: BatchSummary): GradedTask[] {
  return summary.results.map((result) => ({
    name: result.task_name,
    grade: result.finished ? { score: result.best_aggregate_improvement, details: result.best_raw_scores } : undefined,
    tokens: result.usage.input_tokens + result.usage.output_tokens,
    costUsd: result.usage.cost_usd,
    toolCalls: result.tool_calls ?? 0,
  }));
}

/** Undefined for a batch of task packages. */
export async function suiteReport(summary: BatchSummary): Promise<SuiteReport | undefined> {
  const suite = suiteOf(summary);
  return suite && (await loadSuite(suite)).report(gradedTasks(summary));
}

/** The same on the tasks of a rescoring, with their new grades. */
export async function rescoredReport(summary: BatchSummary, { tasks }: Rescoring): Promise<SuiteReport | undefined> {
  const suite = suiteOf(summary);
  if (!suite) return undefined;
  const attempts = new Map(tasks.map((task) => [task.task_name, task.attempts.findLast(wasRescored)?.after]));
  const regraded = gradedTasks(summary).flatMap((task) => {
    const after = attempts.get(task.name) ?? undefined;
    const grade = after && { score: scoreOf(after), details: after.raw_scores ?? {} };
    return attempts.has(task.name) ? [{ ...task, grade }] : [];
  });
  return (await loadSuite(suite)).report(regraded);
}
