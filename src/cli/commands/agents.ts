import { agentNames, loadAgent } from '../../agent/load.js';
import type { Host } from '../../batch/plan/plan.js';
import { keyVariable } from '../../models/providers.js';
import { messageOf } from '../../support/errors.js';
import { inert, print, table } from '../display/text.js';
import { EXIT } from '../exit.js';

export async function agents(json: boolean, { cwd, env }: Host): Promise<number> {
  const found: { name: string; version: string | null; keys: string[]; description: string }[] = [];
  for (const name of await agentNames(cwd)) {
    try {
      const { providers = [], cli, version, description = '' } = (await loadAgent(name, cwd, env)).definition;
      const used =
        typeof providers === 'function'
          ? providers({ env, options: {}, network: 'open', model: undefined })
          : providers;
      found.push({ name, version: cli?.version ?? version ?? null, keys: used.map(keyVariable), description });
    } catch (error) {
      found.push({ name, version: null, keys: [], description: `Not usable: ${inert(messageOf(error))}` });
    }
  }
  const rows = found.map(({ name, version, keys, description }) => [
    name,
    version ?? '-',
    keys.join(', ') || '-',
    description,
  ]);
  print(json ? JSON.stringify(found, null, 2) : table([['Agent', 'Version', 'Key', ''], ...rows]));
  return EXIT.ok;
}
