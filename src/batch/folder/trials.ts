import { join } from 'node:path';
import { z } from 'zod';
import { FORMAT_VERSION } from '../../journal/events.js';
import { refuseNewerFormat } from '../../journal/read.js';
import { exists, writeJsonAtomic } from '../../support/files.js';
import { parseWith, readUserJson } from '../../support/parse.js';

const trialsSchema = z.object({ format: z.number(), trials: z.number().int().min(1) });

const trialsPath = (folder: string): string => join(folder, 'trials.json');

export function trialFolder(folder: string, trial: number): string {
  return join(folder, `trial-${trial}`);
}

/** How many trials a folder is meant to hold. Undefined for any other folder. */
export async function readTrialCount(folder: string): Promise<number | undefined> {
  const path = trialsPath(folder);
  if (!(await exists(path))) return undefined;
  const json = await readUserJson(path);
  refuseNewerFormat((json as { format?: unknown } | null)?.format, path);
  return parseWith(trialsSchema, json, path).trials;
}

export function writeTrialCount(folder: string, trials: number): Promise<void> {
  return writeJsonAtomic(trialsPath(folder), { format: FORMAT_VERSION, trials });
}

/** The trials that have begun, in a folder of trials. Any other folder stands for itself. */
export async function batchFoldersIn(folder: string): Promise<string[]> {
  const begun: string[] = [];
  const count = (await readTrialCount(folder)) ?? 0;
  for (let trial = 1; trial <= count; trial += 1) {
    if (await exists(join(trialFolder(folder, trial), 'batch.json'))) begun.push(trialFolder(folder, trial));
  }
  return begun.length > 0 ? begun : [folder];
}
