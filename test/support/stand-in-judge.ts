import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeTree } from './tree.js';

/** Writes the judge's two files for every finished task of a batch. `rule` gives what is to differ from a valid verdict. */
export async function judgeBatch(outDir: string, rule: (task: string) => object | undefined = () => undefined) {
  const { results } = JSON.parse(readFileSync(join(outDir, 'run_summary.json'), 'utf8'));
  for (const { task_name: task, agent, finished, best_attempt: attempt } of results) {
    if (!finished) continue;
    const message = readFileSync(join(outDir, task, `${agent}.jsonl`), 'utf8');
    const verdict = { is_valid: true, reason: 'It fits a model.', model: 'gpt-5.5', attempt, ...rule(task) };
    writeTree(join(outDir, task), {
      'trajectory.json': { schema_version: 'ATIF-v1.8', steps: [{ step_id: 1, source: 'agent', message }] },
      ...(attempt && { 'judge_verdict.json': verdict }),
    });
  }
}
