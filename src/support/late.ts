import { createRequire } from 'node:module';

/** Loads a CommonJS library where it is first used, for one that is slow to load and that many commands never need. */
export const loadLate: <T>(name: string) => T = createRequire(import.meta.url);
