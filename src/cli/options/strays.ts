import type { Command } from 'commander';
import { type Problem, UsageError } from '../../support/errors.js';
import { didYouMean } from '../../support/suggest.js';

/** Refuses the words that a command had no use for, all at once. The command must have let them through. */
export function refuseStrays(command: Command): void {
  const known = command.options.flatMap((option) => option.long ?? []);
  const flags = command.args.filter((word) => /^-./.test(word));
  // With an unknown flag about, the other words are likely to be its values.
  if (flags.length > 0) throw new UsageError(flags.map((flag) => unknownFlag(flag, known)));
  const [word] = command.args.slice(command.registeredArguments.length);
  if (word === undefined) return;
  throw new UsageError(
    `"${word}" belongs to no flag.`,
    'Name tasks after --tasks, and put quotes around a value that has spaces.',
  );
}

function unknownFlag(word: string, known: readonly string[]): Problem {
  const [name = word] = word.split('=');
  if (known.includes(name)) return { message: `${name} takes no value.`, remedy: 'Give it alone, or leave it out.' };
  const longer = known.filter((flag) => flag.startsWith(name));
  if (longer.length > 1) {
    return { message: `${name} is the start of several flags.`, remedy: `Choose one of ${longer.join(', ')}.` };
  }
  return { message: `${name} is not a known flag.`, remedy: didYouMean(name, known) ?? 'See naturebench run --help.' };
}
