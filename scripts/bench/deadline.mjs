// Measures how long an agent that ignores SIGTERM lives on after its deadline.
//
//   node scripts/bench/deadline.mjs [runs]
//
// It uses bubblewrap, and Docker too if NATUREBENCH_TEST_RIG names a rig that is running.
import { readFileSync } from 'node:fs';
import { createJiti } from 'jiti';
import { ensureBuilt, ensurePrograms } from '../system.mjs';

const BUDGET_MS = 2000;
const AGENT = "trap '' TERM; while :; do date +%s%3N >> ticks; sleep 0.01; done";

ensurePrograms({ bwrap: 'bubblewrap', python3: 'python3' });
ensureBuilt();
const { openWorkbench } = await createJiti(import.meta.url).import('../../test/support/workbench.ts');
const runs = Number(process.argv[2] ?? 10);

for (const backend of ['bubblewrap', ...(process.env.NATUREBENCH_TEST_RIG ? ['docker'] : [])]) {
  const bench = openWorkbench({ backend });
  const tasks = Array.from({ length: runs }, (_, index) => `t${index}`);
  for (const task of tasks) bench.task(task);
  const { code, output } = await bench.run(bench.shell(AGENT, '--timeout', String(BUDGET_MS / 1000)));
  if (code !== 0) throw new Error(output);
  const late = tasks.map((task) => {
    const lastTick = Number(
      readFileSync(bench.workspace(task, 'ticks'), 'utf8')
        .match(/\d{13}/g)
        .at(-1),
    );
    return lastTick - bench.events(task, 'agent_started')[0].at - BUDGET_MS;
  });
  late.sort((a, b) => a - b);
  console.log(`${backend}: median ${Math.round(late[runs >> 1])} ms late, worst ${Math.round(late.at(-1))} ms`);
  await bench.close();
}
