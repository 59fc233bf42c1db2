import { once } from 'node:events';
import { chmod, open, rm } from 'node:fs/promises';
import type { Server } from 'node:net';
import { basename, dirname } from 'node:path';

/** Listens on a socket at a path of any length. Returns the function that stops listening and removes it. */
export async function listenAt(server: Server, path: string): Promise<() => Promise<void>> {
  await rm(path, { force: true });
  // A socket's address holds 108 bytes at most, so it is given through a descriptor of its folder. That stays open,
  // because closing the server unlinks the same address.
  const folder = await open(dirname(path), 'r');
  try {
    server.listen(`/proc/self/fd/${folder.fd}/${basename(path)}`);
    await once(server, 'listening');
    await chmod(path, 0o666);
  } catch (error) {
    server.close();
    await folder.close();
    throw error;
  }
  return async () => {
    server.close();
    await folder.close();
  };
}
