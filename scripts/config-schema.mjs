// Writes config.schema.json from the flags and settings. A test fails while the file is out of date.
import { writeFileSync } from 'node:fs';
import { createJiti } from 'jiti';
import { ROOT, run } from './system.mjs';

const { configSchema } = await createJiti(import.meta.url).import('../test/support/config-schema.ts');
writeFileSync(`${ROOT}config.schema.json`, JSON.stringify(configSchema(), null, 2));
run('node_modules/.bin/biome', ['format', '--write', 'config.schema.json']);
