import type { Declaration } from './declaration.js';

export function declareReports({ program, path, finish }: Declaration): void {
  program
    .command('report <results>')
    .description('leaderboard metrics with intervals, from an output folder or a results.csv')
    .option('--json', 'as JSON')
    .action(async (results, { json }) =>
      finish(await (await import('../commands/report.js')).report(path(results), json)),
    );
  program
    .command('compare <baseline> <others...>')
    .description('compare runs with the first, task by task, and say whether the gap exceeds noise')
    .option('--json', 'as JSON')
    .action(async (baseline, others, { json }) =>
      finish(await (await import('../commands/compare.js')).compare(path(baseline), others.map(path), json)),
    );
}
