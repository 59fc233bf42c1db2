#!/usr/bin/env node
import { main } from './main.js';

await main(['run', ...process.argv.slice(2)]);
