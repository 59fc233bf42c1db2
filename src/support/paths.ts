import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** A file that ships with the package, from the source tree and from the built one alike. */
export function shippedPath(...parts: string[]): string {
  let root = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(root, 'package.json')) && root !== dirname(root)) root = dirname(root);
  return join(root, ...parts);
}

/** A name as one part of a path. */
export function slug(text: string): string {
  return text.replace(/[^\p{L}\p{N}_.-]/gu, '_').replace(/^_+|_+$/g, '') || 'run';
}

export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
