import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { medianOf, SKLEARN_TASK, seconds, succeeds, testSupport, timed, withBench } from '../support.mjs';

const { TEST_IMAGE } = await testSupport('rig');

export default (report) =>
  withBench({ backend: 'docker' }, async (bench) => {
    for (let index = 0; index < 20; index += 1) bench.task(`t${index}`, SKLEARN_TASK);
    const ours = await medianOf(3, async (round) => {
      bench.out = join(bench.dir, `out${round}`);
      const args = bench.shell(
        `${SKLEARN_TASK.answer}; evaluate`,
        '--max-workers',
        '2',
        '--network',
        'none',
        ...SKLEARN_TASK.flags,
      );
      const time = await timed(() => succeeds(bench.run(args)));
      assert.equal(bench.summary().scored_tasks, 20);
      return time;
    });
    const bare = () =>
      promisify(execFile)('docker', ['run', '--rm', '--network', 'none', TEST_IMAGE, 'true'], { env: bench.env });
    const ten = () => medianOf(10, bare);
    const baseline = await medianOf(3, () => timed(() => Promise.all([ten(), ten()])));
    report(
      `${seconds(ours)} against ${seconds(baseline)} for bare containers, ${(ours / baseline).toFixed(1)}x`,
      ours <= 2 * baseline,
    );
  });
