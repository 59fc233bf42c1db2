import type { Declaration } from './declaration.js';

export function declareLists({ program, host, finish }: Declaration): void {
  program
    .command('tasks [set]')
    .description('list the tasks and task sets')
    .option('--json', 'as JSON')
    .action(async (set, { json }) => finish((await import('../commands/tasks.js')).tasks(set, json)));
  program
    .command('agents')
    .description('list the built-in agents and those in ./agents')
    .option('--json', 'as JSON')
    .action(async ({ json }) => finish(await (await import('../commands/agents.js')).agents(json, host)));
}
