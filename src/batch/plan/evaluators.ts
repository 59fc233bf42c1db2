import { basename } from 'node:path';
import { type EvaluatorChoice, readMapping, SHIPPED_MAPPING } from '../../evaluation/mapping.js';
import type { HostEnvironment } from '../../sandbox/sandbox.js';
import { OncePerKey } from '../../support/async.js';
import { exists } from '../../support/files.js';
import { CATALOGUE } from '../../tasks/catalogue.js';
import type { Settings } from '../settings.js';

export interface Evaluators {
  /** Undefined for the task's own environment. */
  choose(task: string, backend: { hasImages: boolean }): EvaluatorChoice | undefined;
  /** What the user asked for, for the record. */
  label: string | null;
  notice?: string;
  /** The host's interpreters that have been looked at, by the origin of their choice. */
  onHost: OncePerKey<HostEnvironment>;
}

/** Where each task's evaluator runs. */
export async function chooseEvaluators(settings: Settings): Promise<Evaluators> {
  return { ...(await routingOf(settings)), onHost: new OncePerKey() };
}

async function routingOf({ evalPython, evalEnvMapping: path }: Settings): Promise<Omit<Evaluators, 'onHost'>> {
  if (evalPython) {
    return {
      choose: () => ({ kind: 'python', value: evalPython, network: false, origin: '--eval-python' }),
      label: `python ${evalPython}`,
      notice: path && `--eval-python takes the place of ${path}.`,
    };
  }
  // The Python harness's quick start names the copy of this file in that harness's own folder.
  const borrowed = path && basename(path) === 'eval_env_mapping.json' && !(await exists(path));
  if (path && !borrowed) {
    const mapping = await readMapping(path);
    return { choose: mapping.choose, label: `${mapping.choose('').kind} ${mapping.choose('').value}` };
  }
  const shipped = await readMapping(SHIPPED_MAPPING);
  return {
    choose: (task, backend) => (backend.hasImages && CATALOGUE.has(task) ? shipped.choose(task) : undefined),
    label: null,
    notice: path && `${path} does not exist, so evaluators run in their default environments.`,
  };
}
