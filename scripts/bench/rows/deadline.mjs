import { median, ms, succeeds, withBench } from '../support.mjs';

const BUDGET_MS = 2000;
const AGENT = "trap '' TERM; while :; do date +%s%3N >> ticks; sleep 0.01; done";

export default (report) =>
  withBench({ backend: 'docker' }, async (bench) => {
    const tasks = Array.from({ length: 10 }, (_, index) => `t${index}`);
    for (const task of tasks) bench.task(task);
    await succeeds(bench.run(bench.shell(AGENT, '--timeout', String(BUDGET_MS / 1000))));
    const lastTick = (task) =>
      Number(
        bench
          .read(task, 'workspace/ticks')
          .match(/\d{13}/g)
          .at(-1),
      );
    const late = tasks.map((task) => lastTick(task) - bench.events(task, 'agent_started')[0].at - BUDGET_MS);
    report(
      `an agent that ignores SIGTERM lives ${ms(median(late))} on, at worst ${ms(Math.max(...late))}`,
      Math.max(...late) < 1000,
    );
  });
