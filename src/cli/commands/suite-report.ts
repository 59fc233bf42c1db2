import type { BatchSummary } from '../../journal/summary.js';
import { suiteOf, suiteReport } from '../../suites/reports.js';
import { describeBatch } from '../display/suite-report.js';
import { print } from '../display/text.js';
import { EXIT } from '../exit.js';

/** `report` on the batch of a suite, or on its trials. */
export async function reportOnSuite(summaries: readonly BatchSummary[], json: boolean): Promise<number> {
  const asJson = async (summary: BatchSummary): Promise<object> => ({
    suite: suiteOf(summary),
    ...(await suiteReport(summary))?.figures,
    coverage: summary.coverage,
    usage: summary.usage,
  });
  if (json) {
    const trials = await Promise.all(summaries.map(asJson));
    print(JSON.stringify(trials.length > 1 ? { trials } : trials[0], null, 2));
  } else {
    const texts = await Promise.all(summaries.map((summary) => describeBatch(summary)));
    print(texts.map((text, index) => (texts.length > 1 ? `trial-${index + 1}\n${text}` : text)).join('\n\n'));
  }
  return EXIT.ok;
}
