import { parseDocument, visit } from 'yaml';
import { z } from 'zod';
import { messageOf } from '../../support/errors.js';
import { type Complain, readUtf8, strip } from './files.js';

const string = z.string('expected text (put it in quotes)');
const filled = string.refine((text) => strip(text) !== '', { message: 'is blank', abort: true });
const DATE = 'expected a real date in quotes, such as "2026-06-30"';
const WHOLE = 'expected a whole number above 0';

/** `submission.yaml`, as the official validator wants it. */
export const metadataSchema = z.strictObject(
  {
    submission: z.strictObject(
      {
        model: filled,
        agent: filled,
        organization: filled,
        url: filled.refine(
          (text) => /^https?:\/\/[^/?#\s]/i.test(strip(text)),
          'expected an http or https URL with a host',
        ),
        contact: filled,
        submission_date: z.iso.date(DATE),
      },
      'expected a mapping',
    ),
    evaluation: z.strictObject(
      {
        timeout_seconds: z.bigint(WHOLE).positive(WHOLE),
        web_search: z.boolean('expected true or false'),
        compute: filled,
        judge_model: string,
        human_intervention: filled,
        deviations_from_reference: filled,
      },
      'expected a mapping',
    ),
  },
  'expected a mapping',
);

export async function checkMetadata(path: string, complain: Complain): Promise<void> {
  const text = await readUtf8(path, complain);
  if (text === undefined) return;
  let value: unknown;
  try {
    value = parseAsPython(text);
  } catch (error) {
    complain(`the file is not valid YAML: ${messageOf(error).split('\n')[0]?.replace(/:$/, '')}`);
    return;
  }
  for (const issue of metadataSchema.safeParse(value, { reportInput: true }).error?.issues ?? []) {
    const field = issue.path.join('.');
    if (issue.code === 'unrecognized_keys') {
      for (const key of issue.keys) complain(`unknown key ${[...issue.path, key].join('.')}`);
    } else if (issue.input === undefined) complain(`${field} is missing`);
    else
      complain(
        issue.message.startsWith('is ') ? `${field} ${issue.message}` : `${field || 'the file'}: ${issue.message}`,
      );
  }
}

/** The official validator reads YAML 1.1, in which a bare date is no string, and 14400.0 no integer. */
function parseAsPython(text: string): unknown {
  const document = parseDocument(text, { version: '1.1', intAsBigInt: true, uniqueKeys: false });
  const [error] = [...document.errors, ...document.warnings.filter((each) => each.code === 'TAG_RESOLVE_FAILED')];
  if (error) throw error;
  visit(document, {
    Scalar(_key, node) {
      // Python's reader leaves these as text: y, n, and exponents with no point or no sign.
      const isText = /^([yn]|[+-]?\d+e[+-]?\d+|[+-]?[\d.]+e\d+)$/i.test(node.source ?? '');
      if (node.type === 'PLAIN' && !node.tag && isText) node.value = node.source;
    },
  });
  return document.toJS();
}
