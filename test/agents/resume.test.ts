import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { validTrajectory } from '../support/atif.js';
import { exits } from '../support/lab.js';
import { RIG } from '../support/rig.js';
import { CLIS, cliLab, submit, textOf } from './fixtures.js';

const TRAIN = 'touch training; while [ ! -e go ]; do sleep 0.1; done; echo "trained $((6 * 7))"';
const STEPS = [{ shell: `echo "first $((1 + 1))" | tee kept.txt; ${submit(11)}` }, { shell: TRAIN }];

/** Runs a CLI until it is in the middle of its second command, and kills the harness. */
async function killedWhileTraining(agent: string, model: string) {
  const later = [];
  let killed = false;
  const { bench, provider } = await cliLab(({ body, toolResults }) => {
    if (!killed) return STEPS[toolResults];
    return later.push(textOf(body)) === 1 ? { shell: `test -e kept.txt && ${submit(12)}` } : { text: 'Done.' };
  });
  bench.task('t');
  const args = bench.args('--agent', agent, '--model', model, '--network', 'none');
  const first = bench.start(args);
  await first.until(() => existsSync(bench.workspace('t', 'training')) && bench.events('t', 'session').length > 0);
  await first.kill();
  killed = true;
  return { bench, provider, args, later, session: bench.events('t', 'session')[0].id };
}

function expectBothParts(bench, provider, causes: string[]) {
  const result = bench.result('t');
  expect(result.resume_history.map((run) => run.cause)).toEqual(causes);
  expect(result).toMatchObject({ status: 'success', total_attempts: 2, flags: [] });
  expect(result.usage).toMatchObject({ ...provider.sent, calls: 4 });
  expect(result.best_aggregate_improvement).toBeCloseTo(0.2);

  const { steps, final_metrics } = validTrajectory(join(bench.out, 't'));
  expect(steps.flatMap((step) => step.extra.cause ?? [])).toEqual(causes);
  expect(steps.filter((step) => step.source === 'user')).toHaveLength(causes.length);
  expect(textOf(steps)).toMatch(/You are a researcher.*first 2.*touch training.*test -e kept\.txt.*Done\./s);
  expect(final_metrics.total_prompt_tokens).toBe(provider.sent.input_tokens);
  return result;
}

describe.skipIf(!RIG).each(CLIS)('the real $agent, killed mid-command with its container,', ({ agent, model }) => {
  test('continues its conversation', async () => {
    const { bench, provider, args, later, session } = await killedWhileTraining(agent, model);
    await bench.killSandboxes();
    await exits(0, bench.run(args));

    expect(expectBothParts(bench, provider, ['harness_lost', 'exited']).session_id).toBe(session);
    for (const part of ['You are a researcher', 'first 2', 'Your run was interrupted'])
      expect(later[0]).toContain(part);
  });

  test('starts a new conversation in the same workspace when its session is lost', async () => {
    const { bench, provider, args, later, session } = await killedWhileTraining(agent, model);
    await bench.killSandboxes();
    const state = join(bench.out, 't', `.${agent}_state`);
    for (const name of readdirSync(state)) rmSync(join(state, name), { recursive: true });
    await exits(0, bench.run(args));

    expectBothParts(bench, provider, ['harness_lost', 'session_lost', 'exited']);
    expect(bench.read('t', `${agent}_session_id.txt`)).not.toBe(session);
    expect(later[0]).toMatch(/Your run was interrupted.*You are a researcher/s);
    expect(later[0]).not.toContain('first 2');
  });
});

test.skipIf(!RIG)('the real claude carries on in its container when only the harness is killed', async () => {
  const { bench, provider, args, later } = await killedWhileTraining('claude', CLIS[0].model);
  writeFileSync(bench.workspace('t', 'go'), '');
  await exits(0, bench.run(args));

  expect(expectBothParts(bench, provider, ['exited']).outages).toHaveLength(1);
  expect(later[0]).toContain('trained 42');
  expect(later[0]).not.toContain('Your run was interrupted');
});
