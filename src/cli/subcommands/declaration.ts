import type { Command } from 'commander';
import type { Host } from '../../support/env.js';

/** What the files in this folder declare their subcommands with. Each loads its code when it is run, which keeps `--help` quick. */
export interface Declaration {
  program: Command;
  host: Host;
  /** The arguments that followed `--`. */
  overriding: string[] | undefined;
  /** Makes a path that the user typed absolute. */
  path(typed: string): string;
  finish(exitCode: number): void;
}
