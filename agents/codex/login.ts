import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { AgentHost } from 'naturebench-harness';

function loginFile({ env, options }: AgentHost): string {
  return join(options['codex-auth-dir'] ?? join(env.HOME ?? homedir(), '.codex'), 'auth.json');
}

/** Whether Codex is to use the host's ChatGPT login: when asked to, or when there is a login and no API key. */
export function usesLogin(host: AgentHost): boolean {
  const mode = host.options['codex-auth-mode'];
  if (mode) return mode === 'device-auth';
  return 'codex-auth-dir' in host.options || (!host.env.OPENAI_API_KEY?.trim() && existsSync(loginFile(host)));
}

/** Throws if there is no login that could work. */
export function readLogin(host: AgentHost): string {
  if (host.network === 'none') {
    throw new Error('With device-auth, Codex talks to OpenAI directly, which --network none forbids. Use an API key.');
  }
  const path = loginFile(host);
  try {
    const text = readFileSync(path, 'utf8');
    JSON.parse(text);
    return text;
  } catch {
    throw new Error(
      `${path} is missing or is not JSON. Run codex login --device-auth, or use --codex-auth-mode api-key.`,
    );
  }
}
