import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { median, medianOf, ms, succeeds, TIMED_SUBMIT, timed, timesOf, withBench } from '../support.mjs';

export default (report) =>
  withBench({ backend: 'docker' }, async (bench) => {
    bench.task('t');
    const agent = `${TIMED_SUBMIT} answer 12; head -c 1000000000 /dev/urandom > output/main/big; for n in $(seq 10); do timed; done`;
    await succeeds(bench.run(bench.shell(agent)));
    const ours = median(timesOf(bench, 't').slice(1));
    const copy = join(bench.dir, 'copy');
    const baseline = await medianOf(3, () => {
      rmSync(copy, { force: true });
      return timed(() => execFileSync('cp', ['--reflink=never', bench.workspace('t', 'output/main/big'), copy]));
    });
    const stored = readdirSync(join(bench.out, 't/snapshots/objects')).length;
    report(
      `${ms(ours)} against ${ms(baseline)} for cp, ${(baseline / ours).toFixed(0)}x faster, ${stored - 2} further files stored`,
      baseline >= 10 * ours && stored === 2,
    );
  });
