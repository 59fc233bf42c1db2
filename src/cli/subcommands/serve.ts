import { addFlags } from '../options/declare.js';
import { EVALUATOR_FLAGS, LIMIT_FLAGS } from '../options/flags.js';
import type { Declaration } from './declaration.js';

export function declareServe({ program, host, finish }: Declaration): void {
  const serve = program
    .command('serve')
    .description('run the evaluation service alone, for a runner of your own')
    .option('--host <address>', 'the address to listen on (default 127.0.0.1)')
    .option('--port <port>', 'the port; 0 for any free one (default 8321)')
    .option('--state-dir <folder>', 'where tokens, clocks and attempts are kept (default results/service)')
    .option('--data-dir <folder>', 'register the packages in this folder at the start')
    .option('--tasks [names...]', 'only these packages of --data-dir')
    .option('--timeout <time>', 'the budget of those tasks; 0 for none (default 1h)')
    .option('--sandbox <name>', 'docker, bubblewrap or apptainer (default: Docker if an engine answers)')
    .option('--base-image <image>', 'stands in for naturebench-base:v3');
  addFlags(addFlags(serve, EVALUATOR_FLAGS), LIMIT_FLAGS, 'Limits').action(async (flags) =>
    finish(await (await import('../commands/serve.js')).serve(flags, host)),
  );
}
