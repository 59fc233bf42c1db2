import { execFileSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
/** The built package that the tests run. */
export const PACKAGE = process.env.NATUREBENCH_TEST_PACKAGE || CHECKOUT;
/** The folder of the private Docker engine and of the agent CLIs. Only `npm run test:full` has one. */
export const RIG = process.env.NATUREBENCH_TEST_RIG || undefined;
export const IS_ROOT = process.getuid() === 0;
export const TEST_IMAGE = 'naturebench-test:latest';
export const DOCKER_SOCKET = join(RIG ?? '/nonexistent', 'docker.sock');

const python = execFileSync('python3', ['-c', 'import sys; print(sys.executable)'], { encoding: 'utf8' }).trim();
export const PATH = [...new Set(['/usr/bin', '/bin', dirname(process.execPath), dirname(python)])].join(':');

/** For `describe.each`, with `describe.skipIf(skip)` inside. */
export const BACKENDS = [
  { backend: 'bubblewrap', skip: false },
  { backend: 'docker', skip: !RIG },
];

/** The `docker` command, on the private engine. */
export function docker(...args: string[]) {
  const env = { PATH: process.env.PATH, DOCKER_HOST: `unix://${DOCKER_SOCKET}`, HOME: '/nonexistent' };
  return execFileSync('docker', args, { env, encoding: 'utf8', stdio: 'pipe' }).trim();
}
