import { join } from 'node:path';
import { expect, test } from 'vitest';
import { lab } from '../support/lab.js';
import { docker, RIG } from '../support/rig.js';
import { writeTree } from '../support/tree.js';
import { cliLab, filesHolding } from './fixtures.js';

const SECRET = 'made-up-login-5f1c9e';
const claims = {
  email: 'user@example.org',
  exp: 4102444800,
  'https://api.openai.com/auth': { chatgpt_plan_type: 'pro' },
};
const jwt = [{ alg: 'none' }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
const LOGIN = {
  auth_mode: 'chatgpt',
  tokens: { id_token: `${jwt}.${SECRET}`, access_token: `${jwt}.${SECRET}`, refresh_token: SECRET, account_id: 'a' },
  last_refresh: new Date().toISOString(),
};

test.skipIf(!RIG)('a Codex login is in the sandbox, and never in the output folder', async () => {
  const { bench, provider } = await cliLab([]);
  bench.task('t');
  writeTree(bench.env.HOME, { '.codex/auth.json': LOGIN });
  // The container has no network, and the harness's proxy refuses every host that Codex asks for.
  const network = ['--network', 'allowlist', '--allow-host', 'nothing.invalid'];
  const args = bench.args('--agent', 'codex', '--codex-auth-mode', 'device-auth', '--cold-evaluators', ...network);
  const state = join(bench.out, 't/.codex_state/');

  for (const [index, signal] of (['SIGKILL', 'SIGINT'] as const).entries()) {
    const running = bench.start(args);
    const prompt = index === 0 ? 'You are a researcher' : 'Your run was interrupted';
    await running.until(() => bench.events('t', 'session').length > index && filesHolding(prompt, state).length > 0);
    const status = 'CODEX_HOME=/dev/shm/codex /opt/harness/cli/node_modules/@openai/*/vendor/*/bin/codex login status';
    const seen = docker('exec', bench.sandboxes()[0], 'sh', '-c', `cat /dev/shm/codex/auth.json; ${status} 2>&1`);
    expect(seen).toContain(SECRET);
    expect(seen).toContain('Logged in using ChatGPT');
    await running.kill(signal);
    await bench.killSandboxes();
    expect(filesHolding(SECRET, bench.out)).toEqual([]);
  }
  const [first, second] = bench.events('t', 'session');
  expect(second.id).toBe(first.id);
  expect(provider.requests).toEqual([]);
});

test.each([
  { files: {}, flags: [], message: /auth\.json is missing or is not JSON\. Run codex login --device-auth/ },
  { files: { '.codex/auth.json': LOGIN }, flags: ['--network', 'none'], message: /which --network none forbids/ },
])('device-auth that cannot work is refused: $message', async ({ files, flags, message }) => {
  const bench = lab();
  bench.task('t');
  writeTree(bench.env.HOME, files);
  const args = bench.args('--agent', 'codex', '--codex-auth-mode', 'device-auth', '--dry-run', ...flags);

  expect((await bench.run(args)).output).toMatch(message);
});
