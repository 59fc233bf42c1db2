import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exits, lab } from '../support/lab.js';
import { CHECKOUT, docker, RIG, TEST_IMAGE } from '../support/rig.js';

test.skipIf(!RIG)('a batch survives a restart of the Docker engine, with what its agent installed', async () => {
  const bench = lab({ backend: 'docker' });
  for (const name of ['a', 'b']) bench.task(name);
  const script = `if [ -e /opt/installed ]; then submit 13; exit; fi
    touch /opt/installed; submit 11; touch ready; await_file go`;
  const running = bench.start(bench.shell(script, '--max-workers', '1', '--retries', '12', '--retry-delay', '0.5'));
  await running.until(() => existsSync(bench.workspace('a', 'ready')));
  execFileSync(join(CHECKOUT, 'scripts/docker-rig.sh'), ['restart', RIG]);
  await running.until(() => existsSync(bench.workspace('b', 'ready')));
  writeFileSync(bench.workspace('b', 'go'), '');
  await exits(0, running.done);
  expect(bench.result('a')).toMatchObject({ status: 'success', best_aggregate_improvement: 0.3, total_attempts: 2 });
  expect(bench.result('b')).toMatchObject({ status: 'success', best_aggregate_improvement: 0.1 });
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
