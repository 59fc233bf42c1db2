import { join } from 'node:path';
import { SHELL } from './packages.js';
import { writeTree } from './tree.js';

/**
 * Writes an adapter whose agent is a shell script that reports as a CLI does: `say` prints an event for the harness.
 * `$SESSION` is the conversation to continue. Gives the flags that choose it.
 */
export function talker(folder: string, script: string, { providers = [] } = {}) {
  const say = 'say() { echo "{\\"type\\": \\"$1\\", \\"id\\": \\"$2\\"$3}"; }\n';
  writeTree(folder, {
    'talker.mjs': `export default {
      name: 'talker',
      providers: ${JSON.stringify(providers)},
      command: ({ sessionId }) => ({ command: ${JSON.stringify(SHELL + say + script)}, env: { SESSION: sessionId } }),
      readLine: (line) => [JSON.parse(line)],
    };`,
  });
  return ['--agent', join(folder, 'talker.mjs')];
}

/** A shell function that calls a model through the gateway, and prints the HTTP status. */
export const CALL_MODEL = `call() {
  curl -s -o /dev/null -w '%{http_code}\\n' "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" \\
    -d "{\\"model\\": \\"\${1:-priced}\\", \\"max_tokens\\": 9, \\"messages\\": [{\\"role\\": \\"user\\", \\"content\\": \\"$TASK\\"}]}"
}
`;
