import { type Command, Option } from 'commander';
import { type Flag, RUN_SECTIONS } from './flags.js';

export function addFlags(command: Command, flags: readonly Flag[], heading?: string): Command {
  for (const { usage, help, repeats } of flags) {
    const option = new Option(usage, help).hideHelp(help === undefined);
    if (repeats)
      option.argParser((value: string, earlier: unknown) => [...(Array.isArray(earlier) ? earlier : []), value]);
    command.addOption(heading ? option.helpGroup(`${heading}:`) : option);
  }
  return command;
}

export function addRunFlags(command: Command): Command {
  for (const [heading, flags] of RUN_SECTIONS) addFlags(command, flags, heading);
  return command;
}
