// Kills the harness at random moments, over as many batches as it takes, and checks that nothing is lost.
//
//   node scripts/bench/chaos.mjs [kills] [first seed]
//
// It uses bubblewrap, and every other batch Docker if NATUREBENCH_TEST_RIG names a rig that is running.
import { createJiti } from 'jiti';
import { ensureBuilt, ensurePrograms } from '../system.mjs';

ensurePrograms({ bwrap: 'bubblewrap', python3: 'python3', curl: 'curl' });
ensureBuilt();
const { chaos } = await createJiti(import.meta.url).import('../../test/support/chaos.ts');
const [wanted = 200, firstSeed = 1] = process.argv.slice(2).map(Number);
const backends = ['bubblewrap', ...(process.env.NATUREBENCH_TEST_RIG ? ['docker'] : [])];

const batches = [];
const total = (field) => batches.reduce((sum, batch) => sum + batch[field], 0);
for (let seed = firstSeed; total('kills') < wanted; seed += 1) {
  const backend = backends[seed % backends.length];
  process.stdout.write(`seed ${seed} on ${backend}: `);
  batches.push(await chaos({ seed, backend, kills: wanted - total('kills') }));
  console.log(`${batches.at(-1).kills} kills`);
}
const errors = batches.flatMap((batch) => batch.clockErrors);
const worst = (measure) => Math.max(...errors.map(measure)).toFixed(2);
console.log(`${total('kills')} kills in ${batches.length} batches.`);
console.log(`${total('acknowledged')} acknowledged submissions, none lost or doubled.`);
console.log('No finished task was rerun, no GPU shared, and no sandbox or lease left.');
console.log(`Worst clock error: ${worst((each) => each.seconds)} s for a task,`);
console.log(`${worst((each) => each.seconds / Math.max(1, each.interruptions))} s per interruption.`);
