import { expect } from 'vitest';
import { chaos } from '../support/chaos.js';
import { BACKENDS } from '../support/rig.js';
import { test } from '../support/slow.js';

for (const { backend, skip } of BACKENDS) {
  test.skipIf(skip)(`on ${backend}, a batch whose harness is killed at random moments loses nothing`, async () => {
    expect(await chaos({ seed: 1, kills: 5, backend })).toMatchObject({ kills: 5, acknowledged: 16 });
  });
}
