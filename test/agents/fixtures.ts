import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { lab } from '../support/lab.js';
import { type Script, startProvider } from '../support/mock-provider.js';
import { RIG } from '../support/rig.js';

/** With these models each CLI offers plain function tools. Codex's default model is in code mode. */
export const CLIS = [
  { agent: 'claude', model: 'claude-sonnet-4-5' },
  { agent: 'codex', model: 'gpt-5.5' },
  { agent: 'gemini', model: 'gemini-2.5-pro' },
];

/** A workbench whose keys and base URLs are those of a scripted provider. */
export async function providerLab(script: Script, { env = {}, ...options }: Parameters<typeof lab>[0] = {}) {
  const provider = await startProvider({ script, key: `sk-mock-${randomUUID()}` });
  onTestFinished(provider.close);
  return { provider, bench: lab({ env: { ...provider.env, ...env }, ...options }) };
}

/** The same with the pinned CLIs, on Docker. */
export function cliLab(script: Script, options = {}) {
  return providerLab(script, { backend: 'docker', env: { NATUREBENCH_CACHE_DIR: join(RIG, 'cache') }, ...options });
}

/** The source of an adapter with these fields. */
export function adapter(fields: string): string {
  return `import { defineAgent } from 'naturebench-harness';\nexport default defineAgent({ ${fields} });\n`;
}

/** Every string in a request's body, as the model would read it. */
export function textOf(value: unknown): string {
  if (typeof value === 'string') return value;
  return value && typeof value === 'object' ? Object.values(value).map(textOf).join('\n') : '';
}

export function filesIn(folder: string): string[] {
  return execFileSync('find', [folder, '-type', 'f'], { encoding: 'utf8' }).split('\n').filter(Boolean);
}

export function filesHolding(text: string, folder: string): string[] {
  return filesIn(folder).filter((path) => readFileSync(path).includes(text));
}

/** A shell line that submits a number to a task of `bench.task`. */
export function submit(answer: number): string {
  const evaluate = `curl -s -X POST "$EVAL_SERVICE_URL/evaluate" -d "{\\"eval_token\\": \\"$EVAL_TOKEN\\"}"`;
  return `mkdir -p output/main && echo ${answer} > output/main/answer.txt && ${evaluate}`;
}
