import { join } from 'node:path';
import { ms, seconds, succeeds, testSupport, timed, withBench } from '../support.mjs';

const { standInGpus } = await testSupport('stand-in-gpus');
const TASKS = ['a', 'b', 'c', 'd'];
const AGENT = 'date +%s%3N > began; sleep 10; submit 12; date +%s%3N > ended';

export default (report) =>
  withBench({ backend: 'docker' }, async (bench) => {
    const gpus = standInGpus(join(bench.dir, 'gpus'), [{ memoryMb: 24564 }]);
    Object.assign(bench.env, gpus.env, { PATH: `${gpus.bin}:${bench.env.PATH}` });
    for (const name of TASKS) {
      const dockerfile = `FROM naturebench-base:v3\nRUN sleep 10 # ${name} ${Date.now()}\n`;
      bench.task(name, { gpu: 'low', files: { 'environment/Dockerfile.v3': dockerfile } });
    }
    for (const [images, ideal] of Object.entries({ cold: 50_000, cached: 40_000 })) {
      bench.out = join(bench.dir, images);
      const time = await timed(() => succeeds(bench.run(bench.shell(AGENT))));
      const marks = (name) => TASKS.map((task) => Number(bench.read(task, 'workspace', name))).sort();
      const gap = Math.max(
        ...marks('began')
          .slice(1)
          .map((began, index) => began - marks('ended')[index]),
      );
      report(
        `${images} ${seconds(time)}, ${((100 * time) / ideal - 100).toFixed(0)}% over the ideal`,
        time <= 1.1 * ideal,
      );
      report(`${images}, at most ${ms(gap)} from one agent's last command to the next one's first`, gap < 500);
    }
    await bench.run(['clean', '--images']);
  });
