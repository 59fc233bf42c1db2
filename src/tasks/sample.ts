import { sha256 } from '../support/hash.js';

/** The same tasks on every machine, in their own order. A larger sample holds every smaller one. */
export function sampleOf<T extends { name: string }>(tasks: readonly T[], size: number | undefined): T[] {
  if (size === undefined) return [...tasks];
  const ranked = tasks.map(({ name }) => ({ name, rank: sha256(`sample:${name}`) }));
  ranked.sort((a, b) => (a.rank < b.rank ? -1 : 1));
  const chosen = new Set(ranked.slice(0, size).map(({ name }) => name));
  return tasks.filter(({ name }) => chosen.has(name));
}
