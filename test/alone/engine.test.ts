import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exits, lab } from '../support/lab.js';
import { CHECKOUT, docker, RIG, TEST_IMAGE } from '../support/rig.js';

test.skipIf(!RIG)('a batch survives a restart of the Docker engine, with what its agent installed', async () => {
  const bench = lab({ backend: 'docker' });
  for (const name of ['a', 'b']) bench.task(name);
  const script = `if [ -e /opt/installed ]; then submit 13; exit; fi
    touch /opt/installed; submit 11; touch ready; sleep 1000`;
  const running = bench.start(bench.shell(script, '--max-workers', '2', '--retries', '12', '--retry-delay', '0.5'));
  await running.until(() => ['a', 'b'].every((task) => existsSync(bench.workspace(task, 'ready'))));
  execFileSync(join(CHECKOUT, 'scripts/docker-rig.sh'), ['restart', RIG]);
  await exits(0, running.done);
  for (const task of ['a', 'b'])
    expect(bench.result(task)).toMatchObject({ status: 'success', best_aggregate_improvement: 0.3, total_attempts: 2 });
  expect(bench.sandboxes({ stopped: true })).toEqual([]);
});

test.skipIf(!RIG)('clean --images removes the cached task images, and no other', async () => {
  const bench = lab({ backend: 'docker' });
  bench.task('a', { files: { 'environment/Dockerfile.v3': 'FROM naturebench-base:v3\nRUN touch /opt/built\n' } });
  await exits(0, bench.run(bench.shell('true')));
  expect(docker('images', '-q', 'naturebench-task')).not.toBe('');
  await exits(0, bench.run(['clean', '--images']));
  expect(docker('images', '-q', 'naturebench-task')).toBe('');
  expect(docker('images', '-q', TEST_IMAGE)).not.toBe('');
});
