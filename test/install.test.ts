import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { lab } from './support/lab.js';
import { CHECKOUT, RIG } from './support/rig.js';
import { writeTree } from './support/tree.js';

const run = promisify(execFile);
const NOBODY = 65534;
/** Two optional modules would be compiled, which takes a minute and which nothing needs. */
const NO_COMPILER = { ...process.env, CC: 'false', CXX: 'false' };
const ADAPTER = `import { type AgentContext, defineAgent } from 'naturebench-harness';

const line = ({ env }: AgentContext): string => \`echo "I see \${env.DATA_DIR}"\`;
// @ts-expect-error: the types are there, and know what a provider is.
defineAgent({ name: 'wrong', command: line, providers: ['nobody'] });
export default defineAgent({ name: 'mine', command: line });
`;

// npm runs with the machine's own settings, since it needs the registry. The product runs with none.
const SOURCES = {
  'npm pack': async (dir: string) => {
    // The tests' build is current, and must not be written again while they use it.
    await run('cp', ['-a', '--link', '--', CHECKOUT, join(dir, 'copy')]).catch(() =>
      run('cp', ['-aT', '--remove-destination', CHECKOUT, join(dir, 'copy')]),
    );
    await run('sh', ['-c', 'rm -rf dist && npm pack --pack-destination ..'], { cwd: join(dir, 'copy') });
    return join(
      dir,
      readdirSync(dir).find((name) => name.endsWith('.tgz')),
    );
  },
  'a git URL': async () => `git+file://${CHECKOUT}`,
};

test.skipIf(!RIG).each(Object.keys(SOURCES))(
  'installed from %s, it runs for an ordinary user in any folder',
  async (source) => {
    const { dir, env } = lab();
    const [project, elsewhere] = ['my project', 'my project/some where'].map((name) => join(dir, name));
    writeTree(project, { 'package.json': { type: 'module' }, 'my agent.ts': ADAPTER });
    mkdirSync(elsewhere);
    const flags = ['--no-audit', '--no-fund', '--prefer-offline'];
    await run('npm', ['install', ...flags, await SOURCES[source](dir)], { cwd: project, env: NO_COMPILER });
    await run('chown', ['-R', `${NOBODY}:${NOBODY}`, elsewhere, env.HOME]);

    const use = (command: string, ...args: string[]) =>
      run(join(project, 'node_modules/.bin', command), args, { cwd: elsewhere, env, uid: NOBODY, gid: NOBODY });
    const { version } = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8'));
    expect((await use('naturebench', '--version')).stdout).toBe(`${version}\n`);
    expect((await use('run-naturebench', '--tasks', 'demo', '--agent', 'baseline')).stdout).toMatch(/3 scored/);
    await use('run-naturebench', '--tasks', 'demo-wine-cultivar', '--agent', '../my agent.ts', '--out-dir', 'out');
    expect(readFileSync(join(elsewhere, 'out/demo-wine-cultivar/mine.jsonl'), 'utf8')).toBe(
      'I see /task/problem/data\n',
    );
    await run(
      join(CHECKOUT, 'node_modules/.bin/tsc'),
      ['--noEmit', '--strict', '--module', 'nodenext', 'my agent.ts'],
      { cwd: project },
    );
  },
  300_000,
);
