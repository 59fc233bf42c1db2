import { lstat, mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { gpuHostAccess } from '../../gpu/devices.js';
import type { Env } from '../../support/env.js';
import { isInside, unlessMissing } from '../../support/files.js';
import { hostPaths } from '../host-environment.js';
import { launchOf } from '../launch.js';
import { type HostEnvironment, SANDBOX_HOME, SANDBOX_HOSTNAME, type SandboxSpec } from '../sandbox.js';

/** Arguments that mark a `bwrap` process as ours. Unsetting a variable that is not set changes nothing. */
export const ID_LABEL = 'NATUREBENCH_SANDBOX_';
export const OWNER_LABEL = 'NATUREBENCH_OWNER_';

const ISOLATION = '--unshare-all --unshare-user --uid 0 --gid 0 --cap-drop ALL --as-pid-1 --new-session'.split(' ');
const ON_DISK = { '/tmp': 'tmp', '/var/tmp': 'var-tmp', [SANDBOX_HOME]: 'home' };

/** Readies the scratch folder, and gives the command line and the variables for `bwrap`. */
export async function bubblewrapCommand(
  spec: SandboxSpec,
  environment: HostEnvironment,
  hostEnv: Env,
): Promise<{ args: string[]; env: Record<string, string> }> {
  const launch = launchOf(spec);
  const env: Record<string, string> = { ...launch.env, CUDA_VISIBLE_DEVICES: spec.gpu?.uuid ?? '' };
  const args = ['--unsetenv', ID_LABEL + spec.id, '--unsetenv', OWNER_LABEL + spec.owner, ...ISOLATION];
  args.push('--hostname', SANDBOX_HOSTNAME, '--proc', '/proc', '--dev', '/dev', '--tmpfs', '/dev/shm', '--chdir', '/');
  args.push('--ro-bind-try', '/sys/devices/system', '/sys/devices/system');

  for (const [path, name] of Object.entries(ON_DISK)) {
    await mkdir(join(spec.scratch, name), { recursive: true });
    args.push('--bind', join(spec.scratch, name), path);
  }
  const hosts = join(spec.scratch, 'hosts');
  await writeFile(hosts, `127.0.0.1 localhost ${SANDBOX_HOSTNAME}\n::1 localhost\n`);
  args.push('--ro-bind', hosts, '/etc/hosts');
  if (spec.network !== 'none') args.push('--share-net', '--ro-bind-try', '/etc/resolv.conf', '/etc/resolv.conf');

  const { shown, covered } = await hostPaths(environment, spec.hidden);
  if (spec.gpu) {
    const { deviceFiles, libraryFolders, toolFolders } = await gpuHostAccess(spec.gpu, hostEnv);
    for (const file of deviceFiles) args.push('--dev-bind', file, file);
    args.push('--ro-bind', '/sys', '/sys');
    const tools = toolFolders.map((folder) => join(folder, 'nvidia-smi'));
    shown.push(...[...libraryFolders, ...tools].filter((path) => !shown.some((folder) => isInside(path, folder))));
    if (libraryFolders.length > 0) env.LD_LIBRARY_PATH = libraryFolders.join(':');
    env.PATH = [env.PATH, ...toolFolders].join(':');
  }
  for (const path of shown) args.push('--ro-bind', path, path);
  for (const path of covered) args.push('--tmpfs', path);
  for (const mount of launch.mounts) args.push(mount.writable ? '--bind' : '--ro-bind', mount.host, mount.path);
  for (const path of [...shown, ...launch.mounts.map((mount) => mount.path)]) await clearLinks(spec.scratch, path);
  return { args: [...args, '--', ...launch.argv], env };
}

/** `bwrap` makes mount points with the host's rights, so a link that an earlier sandbox left on the way must go. */
async function clearLinks(scratch: string, path: string): Promise<void> {
  const home = Object.entries(ON_DISK).find(([root]) => path !== root && isInside(path, root));
  if (!home) return;
  await clearLinks(scratch, dirname(path));
  const onHost = join(scratch, home[1], path.slice(home[0].length));
  if ((await unlessMissing(lstat(onHost)))?.isSymbolicLink()) await rm(onHost);
}
