import { viewBatch } from '../../batch/folder/read-batch.js';
import { openRun } from '../../journal/state.js';
import { shellQuote } from '../../support/paths.js';
import { someOf } from '../../support/problems.js';
import { describeResults } from '../display/results.js';
import { print, shortPath } from '../display/text.js';
import { EXIT } from '../exit.js';

export async function status(outDir: string, json: boolean): Promise<number> {
  const { summary, holder, states } = await viewBatch(outDir);
  const phases = new Map(
    states.flatMap((state) => (holder && state.phase ? [[state.name, state.phase] as const] : [])),
  );
  if (json) {
    const results = summary.results.map((result) => ({ ...result, phase: phases.get(result.task_name) ?? null }));
    print(JSON.stringify({ running: holder !== undefined, harness: holder ?? null, ...summary, results }, null, 2));
    return EXIT.ok;
  }
  print(`${describeResults(summary, phases)}\n`);
  const folder = shellQuote(shortPath(outDir));
  const orphans = states.filter(openRun).map((state) => state.name);
  if (holder) print(`Running as process ${holder.pid} on ${holder.host}.`);
  else if (summary.coverage.missing.length === 0) print('The batch is complete.');
  else print(`No harness is running. To go on: naturebench resume ${folder}`);
  if (!holder && orphans.length > 0)
    print(`The sandboxes of ${someOf(orphans)} may still be running. To end them: naturebench stop ${folder}`);
  return EXIT.ok;
}
