import { access, constants, stat, statfs } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Fault, UsageError } from '../../support/errors.js';
import { exists, isFolder } from '../../support/files.js';
import { formatBytes } from '../../support/format.js';
import type { Problems } from '../../support/problems.js';
import { type Plan, tasksToRun } from '../plan/plan.js';

/** The least that a batch starts with. */
const OUTPUT_BYTES = 100e6;
const HUB_REMEDY = 'Check the network and HF_ENDPOINT, or point --data-dir at packages that you have.';

export async function nearestExisting(path: string): Promise<string> {
  return (await exists(path).catch(() => false)) ? path : nearestExisting(dirname(path));
}

export async function freeBytes(path: string): Promise<number> {
  const { bavail, bsize, blocks, files, ffree } = await statfs(await nearestExisting(path));
  if (blocks === 0) return Number.POSITIVE_INFINITY; // A file system that keeps no count.
  return files > 0 && ffree === 0 ? 0 : bavail * bsize;
}

/** That the folders can be written, that the hub has the tasks, and that the disks have room for them. */
export async function checkStorage(plan: Plan, problems: Problems, signal?: AbortSignal): Promise<void> {
  const needs = [{ flag: '--out-dir', path: plan.outDir, bytes: OUTPUT_BYTES }];
  const downloads = tasksToRun(plan).filter((task) => task.download);
  const { dataset, settings } = plan;
  // The hub's refusals carry their own remedies.
  const ask = <T>(question: Promise<T>): Promise<T | undefined> =>
    problems.from(() =>
      question.catch((error) => {
        throw error instanceof Fault && error.retryable ? new UsageError(error.message, HUB_REMEDY) : error;
      }),
    );
  if (downloads.length > 0 && (await ask(dataset.pin(signal)))) {
    const sizes = await Promise.all(downloads.map(({ ref }) => ask(dataset.bytesToFetch(ref.name, signal))));
    needs.push({ flag: '--data-dir', path: settings.dataDir, bytes: sizes.reduce((a: number, b) => a + (b ?? 0), 0) });
  }

  const neededOn = new Map<number, number>();
  for (const { flag, path, bytes } of needs) {
    const base = await nearestExisting(path);
    const writable = await access(base, constants.W_OK | constants.X_OK).then(
      () => isFolder(base),
      () => false,
    );
    if (!writable) {
      problems.add({
        message: `${path} cannot be written: ${base} is not a folder that you may write to.`,
        remedy: `Choose another ${flag}.`,
      });
      continue;
    }
    const { dev } = await stat(base);
    const needed = (neededOn.get(dev) ?? 0) + bytes;
    neededOn.set(dev, needed);
    const free = await freeBytes(base);
    if (free < needed) {
      problems.add({
        message: `The disk of ${path} has ${formatBytes(free)} free, and ${formatBytes(needed)} are needed.`,
        remedy: `Free some space, or choose another ${flag}.`,
      });
    }
  }
}
