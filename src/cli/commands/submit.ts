import { buildPackage } from '../../submit/build-package.js';
import { checkPackage } from '../../submit/check/check-package.js';
import type { Env } from '../../support/env.js';
import { UsageError } from '../../support/errors.js';
import { counted } from '../../support/format.js';
import { shellQuote } from '../../support/paths.js';
import { someOf } from '../../support/problems.js';
import { CATALOGUE } from '../../tasks/catalogue.js';
import { inert, print, shortPath } from '../display/text.js';
import { EXIT } from '../exit.js';

export interface SubmitFlags {
  out: string | undefined;
  metadata: string | undefined;
  check: string | undefined;
}

export async function submit(
  batches: readonly string[],
  { out, metadata, check }: SubmitFlags,
  env: Env,
): Promise<number> {
  if (check) {
    if (batches.length > 0 || out || metadata) throw new UsageError('--check takes a package, and nothing else.');
    return showCheck(await checkPackage(check));
  }
  if (batches.length === 0 || !out) {
    throw new UsageError(
      batches.length === 0 ? 'No output folder was given.' : '--out is missing.',
      'Use naturebench submit <out-dir>... --out DIR, or naturebench submit --check DIR.',
    );
  }
  const { leftOut, flags, replacements } = await buildPackage(batches, { out, metadata, env });
  const folder = shortPath(out);
  print(`Wrote ${folder}. Secrets, private hosts and paths were replaced in ${counted(replacements, 'place')}.`);
  print('Not every secret can be recognised, so look through it before you send it.');
  if (leftOut.length > 0) print(inert(`Left out, as no official cases: ${someOf(leftOut)}.`));
  if (flags.length > 0) print(inert(`Some cases have flags, which naturebench report shows: ${flags.join(', ')}.`));
  const errors = await checkPackage(out);
  const code = showCheck(errors);
  if (errors.some((error) => error.startsWith('submission.yaml'))) {
    print(`Fill in ${folder}/submission.yaml, then run: naturebench submit --check ${shellQuote(folder)}`);
  }
  return code;
}

function showCheck(errors: readonly string[]): number {
  for (const error of errors) print(`ERROR: ${inert(error)}`);
  print(errors.length > 0 ? `FAIL: ${counted(errors.length, 'error')}` : `PASS: ${CATALOGUE.size} cases, 0 errors`);
  return errors.length > 0 ? EXIT.incomplete : EXIT.ok;
}
