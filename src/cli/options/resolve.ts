import { join } from 'node:path';
import { Command } from 'commander';
import type { Host } from '../../batch/plan/plan.js';
import { flagName, parseSettings, SETTING_NAMES, type Settings } from '../../batch/settings.js';
import { resolvePath } from '../../support/env.js';
import { UsageError } from '../../support/errors.js';
import { isFile } from '../../support/files.js';
import { flag, listOf, text } from '../../support/values.js';
import { expandPrefixes } from './arguments.js';
import { type Layer, readConfig } from './config.js';
import { addRunFlags } from './declare.js';
import { nameOf, RUN_FLAGS } from './flags.js';

/** What commander read, and the arguments that followed `--`. */
export interface Typed {
  flags: Record<string, unknown>;
  overriding?: string[];
}

export interface Resolved {
  settings: Settings;
  /** The settings that were given, and not defaults. */
  given: ReadonlySet<string>;
  dryRun: boolean;
  downloadOnly: boolean;
  detach: boolean;
}

function layerOf(flags: Record<string, unknown>): Layer {
  const layer: Layer = new Map();
  for (const [name, value] of Object.entries(flags)) {
    // A list flag with no names after it is `true`.
    const isEmptyList = value === true && (name === 'forceFresh' || name === 'resumeTasks');
    layer.set(name === 'taskSet' ? 'tasks' : name, { value: isEmptyList ? [] : value, origin: flagName(name) });
  }
  return layer;
}

function parseArguments(args: string[], origin: string): Layer {
  const refuse = (message: string): never => {
    throw new UsageError(
      `${origin}: ${message
        .replace(/^error: /, '')
        .replace(/\n/g, ' ')
        .trim()}`,
    );
  };
  const command = addRunFlags(new Command()).helpOption(false).configureOutput({ outputError: refuse });
  return layerOf(command.parse(expandPrefixes(args, RUN_FLAGS.map(nameOf)), { from: 'user' }).opts());
}

/** Merges, from weakest to strongest: `base`, the config file, the flags, and the arguments meant for the solver. */
export async function resolveOptions(typed: Typed, host: Host, base?: Record<string, unknown>): Promise<Resolved> {
  const named =
    typeof typed.flags.config === 'string' ? resolvePath(typed.flags.config, host.cwd, host.env) : undefined;
  const usual = join(host.cwd, 'config.yaml');
  const path = named ?? (!base && (await isFile(usual)) ? usual : undefined);
  const config: Layer = path ? await readConfig(path) : new Map();

  const solveArgs = config.get('solveArgs');
  const listed = solveArgs && listOf(text).safeParse(solveArgs.value);
  if (listed && !listed.success) throw new UsageError(`${solveArgs.origin}: expected a list of arguments.`);
  const last = typed.overriding
    ? parseArguments(typed.overriding, 'after --')
    : parseArguments(listed?.data ?? [], solveArgs?.origin ?? '');
  const flags = layerOf(typed.flags);
  // An agent on the command line replaces the config file's, in whichever way each is given.
  if (flags.has('agent') !== flags.has('agentCommand')) config.delete(flags.has('agent') ? 'agentCommand' : 'agent');
  const merged: Layer = new Map([...config, ...flags, ...last]);

  const given = [...merged].filter(([name]) => (SETTING_NAMES as string[]).includes(name));
  const values = { ...base, ...Object.fromEntries(given.map(([name, { value }]) => [name, value])) };
  const isOn = (name: string): boolean => {
    const parsed = flag.safeParse(merged.get(name)?.value ?? false);
    if (!parsed.success) throw new UsageError(`${merged.get(name)?.origin}: ${parsed.error.issues[0]?.message}.`);
    return parsed.data;
  };
  return {
    settings: parseSettings(values, host, (name) => merged.get(name)?.origin ?? `batch.json: settings.${name}`),
    given: new Set(given.map(([name]) => name)),
    dryRun: isOn('dryRun'),
    downloadOnly: isOn('downloadOnly'),
    detach: isOn('detach'),
  };
}
