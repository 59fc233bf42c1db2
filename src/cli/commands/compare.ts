import { compareRuns } from '../../report/compare.js';
import { compareSuiteRuns } from '../../report/compare-suites.js';
import { readRun } from '../../report/read/read-run.js';
import { suiteSummaries } from '../../report/read/suite-batches.js';
import { describeComparison } from '../display/comparison.js';
import { describeSuiteComparison } from '../display/suite-comparison.js';
import { print } from '../display/text.js';
import { EXIT } from '../exit.js';

export async function compare(baseline: string, others: readonly string[], json: boolean): Promise<number> {
  const suites = await Promise.all([baseline, ...others].map(suiteSummaries));
  if (suites.some(Boolean)) {
    const runs = compareSuiteRuns([baseline, ...others].map((path, index) => ({ path, trials: suites[index] })));
    print(json ? JSON.stringify({ baseline, runs }, null, 2) : describeSuiteComparison(baseline, runs));
    return EXIT.ok;
  }
  const comparison = compareRuns(await readRun(baseline), await Promise.all(others.map(readRun)));
  print(json ? JSON.stringify(comparison, null, 2) : describeComparison(comparison));
  return EXIT.ok;
}
