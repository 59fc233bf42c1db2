import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { ROOT } from '../../system.mjs';
import { medianOf, ms, timed } from '../support.mjs';

export default async function measure(report) {
  const node = (...args) => medianOf(21, () => timed(() => execFileSync(process.execPath, args, { env: {} })));
  const [ours, baseline] = [await node(join(ROOT, 'dist/src/cli/naturebench.js'), '--help'), await node('-e', '0')];
  report(`${ms(ours)} against ${ms(baseline)} for node -e 0, ${(ours / baseline).toFixed(1)}x`, ours <= 3 * baseline);
}
