import type { Dirent } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';

/** Every entry below a trusted folder, parents first and in a fixed order. Links are listed, not followed. */
export async function* walk(root: string, prefix = ''): AsyncGenerator<{ path: string; entry: Dirent }> {
  const entries = await readdir(join(root, prefix), { withFileTypes: true });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(prefix, entry.name);
    yield { path, entry };
    if (entry.isDirectory()) yield* walk(root, path);
  }
}
