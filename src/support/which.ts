import { access, constants } from 'node:fs/promises';
import { delimiter, resolve } from 'node:path';
import type { Env } from './env.js';
import { isFile } from './files.js';

/** Where a program is on the PATH of `env`. */
export async function which(program: string, env: Env): Promise<string | undefined> {
  for (const folder of (env.PATH ?? '/usr/local/bin:/usr/bin:/bin').split(delimiter)) {
    const path = resolve(folder, program);
    const runnable = await access(path, constants.X_OK).then(
      () => isFile(path),
      () => false,
    );
    if (runnable) return path;
  }
  return undefined;
}
