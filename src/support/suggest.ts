import { distance } from 'fastest-levenshtein';

/** "Did you mean X?" for the nearest candidate, or undefined when none is near. */
export function didYouMean(typed: string, candidates: Iterable<string>): string | undefined {
  const plain = (text: string): string => text.toLowerCase().replaceAll('-', '_');
  let best: string | undefined;
  let bestDistance = Math.min(4, Math.max(2, Math.floor(typed.length / 3))) + 1;
  for (const candidate of candidates) {
    const edits = distance(plain(typed), plain(candidate));
    if (edits < bestDistance) [best, bestDistance] = [candidate, edits];
  }
  return best === undefined ? undefined : `Did you mean ${best}?`;
}
