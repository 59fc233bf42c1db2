import { test as anyTest } from 'vitest';

/** For tests that a plain `npm test` skips to stay quick. They run when their file is named, and in `test:full`. */
export const test = anyTest.skipIf(!process.env.NATUREBENCH_TEST_SLOW);
