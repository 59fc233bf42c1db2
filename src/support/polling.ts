import { stat } from 'node:fs/promises';
import { unlessMissing } from './files.js';

/** How many times as long as a reading took passes before the next, so that watching leaves the machine to the batch. */
const REST_FACTOR = 8;
const LEAST_REST_MS = 500;

export function restAfter(tookMs: number): number {
  return Math.max(LEAST_REST_MS, REST_FACTOR * tookMs);
}

/** A text that changes when one of the files does. */
export async function stampOf(paths: readonly string[]): Promise<string> {
  const found = await Promise.all(paths.map((path) => unlessMissing(stat(path))));
  return found.map((each) => `${each?.size}:${each?.mtimeMs}`).join();
}
