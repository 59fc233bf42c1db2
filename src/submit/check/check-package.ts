import { join } from 'node:path';
import { UsageError } from '../../support/errors.js';
import { isFolder } from '../../support/files.js';
import type { Complain } from './files.js';
import { checkMetadata } from './metadata.js';
import { checkCase } from './raw-results.js';
import { checkResults } from './results.js';

/** Applies the checks of the official validator, and gives all that is wrong, each with its file. */
export async function checkPackage(folder: string): Promise<string[]> {
  if (!(await isFolder(folder))) {
    throw new UsageError(
      `${folder} is not a folder.`,
      'Give the one that holds submission.yaml, results.csv and raw-results.',
    );
  }
  const errors: string[] = [];
  const about =
    (...path: string[]): Complain =>
    (what) =>
      errors.push(`${join(...path)}: ${what}`);
  await checkMetadata(join(folder, 'submission.yaml'), about('submission.yaml'));
  const rows = await checkResults(join(folder, 'results.csv'), about('results.csv'));
  if (!(await isFolder(join(folder, 'raw-results')))) return [...errors, 'raw-results: the folder is missing'];
  for (const row of rows) {
    const own = join('raw-results', row.id);
    if (await isFolder(join(folder, own))) await checkCase(join(folder, own), row, (file) => about(own, file));
    else about(own)('the folder is missing');
  }
  return errors;
}
