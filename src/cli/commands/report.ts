import { readRun } from '../../report/read/read-run.js';
import { suiteSummaries } from '../../report/read/suite-batches.js';
import { buildReport } from '../../report/report.js';
import { describeReport } from '../display/report.js';
import { print } from '../display/text.js';
import { EXIT } from '../exit.js';
import { reportOnSuite } from './suite-report.js';

/** The report, as text, on an output folder, a folder of trials or a `results.csv`. */
export async function reportText(path: string): Promise<string> {
  return describeReport(buildReport(await readRun(path)));
}

export async function report(path: string, json: boolean): Promise<number> {
  const summaries = await suiteSummaries(path);
  if (summaries) return reportOnSuite(summaries, json);
  print(json ? JSON.stringify(buildReport(await readRun(path)), null, 2) : await reportText(path));
  return EXIT.ok;
}
