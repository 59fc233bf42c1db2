import { setTimeout as sleep } from 'node:timers/promises';

/** Unix milliseconds that never step, whatever is done to the system's clock while we run. */
export function now(): number {
  return Math.round(performance.timeOrigin + performance.now());
}

/** ISO 8601 with `+00:00`, as Python writes it. */
export function isoTime(unixMs: number): string {
  return new Date(unixMs).toISOString().replace('Z', '+00:00');
}

/** Seconds, rounded to a tenth. */
export function toSeconds(ms: number): number {
  return Math.round(ms / 100) / 10;
}

/** Sleeps, but no longer than until `signal` aborts. Never rejects. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => undefined);
}

/** Whether `work` settles within the time. */
export async function settlesWithin(work: Promise<unknown>, ms: number): Promise<boolean> {
  const timer = new AbortController();
  const settled = (): boolean => true;
  try {
    return await Promise.race([work.then(settled, settled), pause(ms, timer.signal).then(() => false)]);
  } finally {
    timer.abort();
  }
}

/** The waits before each new try after a fault. */
export function retryDelaysMs(settings: { retries: number; retryDelay: number }): number[] {
  return Array.from(
    { length: Math.min(settings.retries, 1000) },
    (_, tries) => Math.min(settings.retryDelay * 2 ** tries, Math.max(300, settings.retryDelay)) * 1000,
  );
}
