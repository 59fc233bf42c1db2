import type { Declaration } from './declaration.js';

const EXAMPLES = `
Examples:
  naturebench isg generate --seed 7 --out seed-7
  naturebench isg mcp --seed 7
  run-naturebench --tasks isg:0-99 --limit 500 --agent direct --model gpt-5.5`;

export function declareIsg({ program, path, finish }: Declaration): void {
  const isg = program
    .command('isg')
    .description('InfiniteScienceGym: data repositories and exactly graded questions from a seed')
    .addHelpText('afterAll', EXAMPLES);
  isg
    .command('generate')
    .description("write a seed's repository, and its questions with their answers")
    .requiredOption('--seed <n>', 'a whole number')
    .requiredOption('--out <folder>', 'gets repository/ and questions.json')
    .action(async ({ seed, out }) => finish(await (await import('../commands/isg.js')).generate(seed, path(out))));
  isg
    .command('mcp')
    .description("serve a seed's repository to an MCP client, on standard input and output")
    .requiredOption('--seed <n>', 'a whole number')
    .action(async ({ seed }) => finish(await (await import('../commands/isg.js')).mcp(seed)));
}
