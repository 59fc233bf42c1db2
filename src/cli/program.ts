import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { resolvePath } from '../support/env.js';
import { shippedPath } from '../support/paths.js';
import { addFlags, addRunFlags } from './options/declare.js';
import { EVALUATOR_FLAGS, LIMIT_FLAGS } from './options/flags.js';

const RUN_EXAMPLES = `
Examples:
  run-naturebench --tasks demo --agent baseline
  run-naturebench --tasks gpu_low --agent claude
  run-naturebench --tasks ./my-task --agent-command 'python3 "$AGENT_FILES"' --agent-files solve.py

The same command again resumes an interrupted batch.
Exit codes: 0 every task has an outcome, 1 some have none, 2 bad usage or a failed check, 130 interrupted.`;

/** The commands. Each loads its code when it is run, which keeps `--help` quick. */
export function buildProgram(overriding: string[] | undefined, finish: (exitCode: number) => void): Command {
  const host = { cwd: process.cwd(), env: process.env };
  const path = (typed: string): string => resolvePath(typed, host.cwd, host.env);
  const program = new Command('naturebench')
    .description('Runs coding agents on scientific tasks, and scores them against published results.')
    .version(JSON.parse(readFileSync(shippedPath('package.json'), 'utf8')).version)
    .exitOverride();

  addRunFlags(program.command('run').description('run a batch, or go on with it'))
    .addHelpText('after', RUN_EXAMPLES)
    .action(async (flags) => finish(await (await import('./commands/run.js')).run({ flags, overriding }, host)));
  addRunFlags(
    program.command('resume <out-dir>').description('go on with a batch, with the settings that it had'),
  ).action(async (folder, flags) =>
    finish(await (await import('./commands/resume.js')).resume(folder, { flags, overriding }, host)),
  );
  addRunFlags(program.command('doctor').description('check that a batch could run here, and spend nothing')).action(
    async (flags) => finish(await (await import('./commands/doctor.js')).doctor({ flags, overriding }, host)),
  );

  program
    .command('status <out-dir>')
    .description('show how a batch stands')
    .option('--json', 'as JSON')
    .action(async (folder, { json }) =>
      finish(await (await import('./commands/status.js')).status(path(folder), json)),
    );
  program
    .command('stop <out-dir>')
    .description('interrupt a batch, resumably, and end its sandboxes')
    .action(async (folder) => finish(await (await import('./commands/stop.js')).stop(path(folder), host.env)));
  program
    .command('clean [out-dir]')
    .description('free disk space; scores and workspaces stay')
    .option('--sandboxes', "remove the batch's sandboxes, with what agents installed in them (the default)")
    .option('--snapshots', "remove stored outputs other than each task's best and latest")
    .option('--images', 'remove the cached task images of every batch')
    .action(async (folder, flags) =>
      finish(await (await import('./commands/clean.js')).clean(folder && path(folder), flags, host.env)),
    );

  const serve = program
    .command('serve')
    .description('run the evaluation service alone, for a runner of your own')
    .option('--host <address>', 'the address to listen on (default 127.0.0.1)')
    .option('--port <port>', 'the port; 0 for any free one (default 8321)')
    .option('--state-dir <folder>', 'where tokens, clocks and attempts are kept (default results/service)')
    .option('--data-dir <folder>', 'register the packages in this folder at the start')
    .option('--tasks [names...]', 'only these packages of --data-dir')
    .option('--timeout <time>', 'the budget of those tasks; 0 for none (default 1h)')
    .option('--sandbox <name>', 'docker or bubblewrap (default: Docker if an engine answers)')
    .option('--base-image <image>', 'stands in for naturebench-base:v3');
  addFlags(addFlags(serve, EVALUATOR_FLAGS), LIMIT_FLAGS, 'Limits').action(async (flags) =>
    finish(await (await import('./commands/serve.js')).serve(flags, host)),
  );

  program
    .command('tasks [set]')
    .description('list the tasks and task sets')
    .option('--json', 'as JSON')
    .action(async (set, { json }) => finish((await import('./commands/tasks.js')).tasks(set, json)));
  program
    .command('agents')
    .description('list the built-in agents and those in ./agents')
    .option('--json', 'as JSON')
    .action(async ({ json }) => finish(await (await import('./commands/agents.js')).agents(json, host)));
  return program;
}
