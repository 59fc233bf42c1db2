import { setTimeout as sleep } from 'node:timers/promises';

/** Waits until `probe` gives something truthy, and returns it. */
export async function until(probe, timeoutMs = 60_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const value = await probe();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Still false after ${timeoutMs} ms: ${probe}`);
    await sleep(40);
  }
}
