import { compareRuns } from '../../report/compare.js';
import { readRun } from '../../report/read/read-run.js';
import { describeComparison } from '../display/comparison.js';
import { print } from '../display/text.js';
import { EXIT } from '../exit.js';

export async function compare(baseline: string, others: readonly string[], json: boolean): Promise<number> {
  const comparison = compareRuns(await readRun(baseline), await Promise.all(others.map(readRun)));
  print(json ? JSON.stringify(comparison, null, 2) : describeComparison(comparison));
  return EXIT.ok;
}
