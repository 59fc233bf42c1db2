import type { Change, Conditions } from '../../journal/events.js';
import type { Problem } from '../../support/errors.js';
import type { Settings } from '../settings.js';

export function conditionsOf(
  settings: Settings,
  settled: { agent: string; version: string | null; sandbox: string; options: object; evaluator: string | null },
): Conditions {
  const options = Object.entries(settled.options).filter(([name]) => !name.endsWith('-dir'));
  return {
    agent: settled.agent,
    agent_version: settled.version,
    agent_command: settings.agentCommand ?? null,
    agent_option:
      options
        .map((pair) => pair.join('='))
        .sort()
        .join(' ') || null,
    model: settings.model ?? null,
    mode: settings.mode,
    timeout: settings.timeout,
    max_cost: settings.maxCost ?? null,
    max_tokens: settings.maxTokens ?? null,
    network: settings.network,
    allow_host: [...settings.allowHost].sort().join(',') || null,
    sandbox: settled.sandbox,
    base_image: settings.baseImage ?? null,
    dockerfile_name: settings.dockerfileName,
    cpus: settings.cpus ?? null,
    memory: settings.memory ?? null,
    evaluator: settled.evaluator,
    paraphrases: settings.paraphrases ?? null,
  };
}

/** A condition that an earlier release did not record is no change. */
export function changesBetween(before: Conditions, after: Conditions): Change[] {
  return Object.entries(before).flatMap(([name, from]) => {
    const to = after[name];
    return to === undefined || to === from ? [] : [{ name, from, to }];
  });
}

export function imageChange(known: Record<string, string>, base: { name: string; id: string }): Change[] {
  const from = known[base.name];
  return from === undefined || from === base.id ? [] : [{ name: `image ${base.name}`, from, to: base.id }];
}

export function packageChange(task: string, from: string | undefined, to: string): Change[] {
  return from === undefined || from === to ? [] : [{ name: `the task package of ${task}`, from, to }];
}

export function refusalOf(changes: readonly Change[]): Problem {
  const show = (value: Change['from']): string =>
    value === null ? 'unset' : String(value).replace(/(sha256:.{12}).*/, '$1');
  const differences = new Set(changes.map(({ name, from, to }) => `${name} was ${show(from)} and is now ${show(to)}`));
  return {
    message: `This batch began under other conditions: ${[...differences].join('; ')}.`,
    remedy: 'Restore them, choose another --out-dir, or pass --accept-changes to go on with the change on record.',
  };
}
