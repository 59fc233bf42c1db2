import { mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { stringify } from 'csv-stringify/sync';
import type { Env } from '../support/env.js';
import { UsageError } from '../support/errors.js';
import { exists, isFolder, opaqueName } from '../support/files.js';
import { isoTime, now } from '../support/time.js';
import { CATALOGUE } from '../tasks/catalogue.js';
import { writeCase } from './case-files.js';
import { chooseCases, readBatches } from './cases.js';
import { COLUMNS } from './check/results.js';
import { metadataText, readStated } from './metadata.js';
import { knownPrivate } from './privacy/known.js';
import { HOST_PATH, PRIVATE_HOST, REDACTED } from './privacy/patterns.js';
import { Scrubber } from './privacy/scrubber.js';

const README = `# Raw results

Each case has its \`result.json\`, \`submissions.jsonl\` and trajectory, and with a score its \`judge_verdict.json\`. Where
there is a \`source/\`, it holds the agent's source code as it was when the best attempt was submitted.

\`${REDACTED}\`, \`${PRIVATE_HOST}\`, \`${HOST_PATH}\` and \`[withheld]\` stand in for credentials, private endpoints, paths of the
host and the submitter's own settings. A judge's reason is put on one line, with an apostrophe before anything that a
spreadsheet would take for a formula.
`;

export interface Built {
  /** The tasks of the batches that are no official cases. */
  leftOut: string[];
  /** The flags that cases have, which a reviewer will see. */
  flags: string[];
  replacements: number;
}

/** Writes the official package to `out`, whole or not at all. Throws a UsageError if the batches do not make one. */
export async function buildPackage(
  batches: readonly string[],
  { out, metadata, env }: { out: string; metadata: string | undefined; env: Env },
): Promise<Built> {
  if ((await exists(out)) && !((await isFolder(out)) && (await readdir(out)).length === 0)) {
    throw new UsageError(`${out} exists, and is not an empty folder.`, 'Choose another --out. Nothing was changed.');
  }
  const stated = await readStated(metadata);
  const runs = await readBatches(batches);
  const entries = await chooseCases(runs);
  const records = entries.map((entry) => entry.record);
  const scrubber = new Scrubber(await knownPrivate(runs, env));
  const yaml = metadataText(records, stated, isoTime(now()).slice(0, 10), scrubber.text);

  const draft = join(dirname(out), `.${basename(out)}.${opaqueName()}.tmp`);
  try {
    await mkdir(draft, { recursive: true });
    const rows: string[][] = [];
    for (const entry of entries)
      rows.push(await writeCase(entry, join(draft, 'raw-results', entry.record.task), scrubber));
    await writeFile(join(draft, 'raw-results/README.md'), README);
    await writeFile(join(draft, 'results.csv'), stringify([[...COLUMNS], ...rows]));
    await writeFile(join(draft, 'submission.yaml'), yaml);
    await rename(draft, out);
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  const tasks = runs.flatMap((run) => run.trials).flatMap((trial) => trial.tasks.map(({ task }) => task));
  return {
    leftOut: [...new Set(tasks.filter((task) => !CATALOGUE.has(task)))],
    flags: [...new Set(records.flatMap((record) => record.flags))],
    replacements: scrubber.replacements,
  };
}
