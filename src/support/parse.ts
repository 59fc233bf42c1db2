import type { z } from 'zod';
import { messageOf, type Problem, UsageError } from './errors.js';
import { didYouMean } from './suggest.js';
import { readUserText } from './text.js';

/** Reads JSON as Python does, which allows NaN and the infinities. They become null. */
export async function readUserJson(path: string): Promise<unknown> {
  const text = (await readUserText(path)).replace(/"(?:[^"\\]|\\.)*"|-?Infinity|NaN/g, (found) =>
    found.startsWith('"') ? found : 'null',
  );
  try {
    return JSON.parse(text);
  } catch (error) {
    const position = /at position (\d+)/.exec(messageOf(error))?.[1];
    const where = position ? ` at line ${text.slice(0, Number(position)).split('\n').length}` : '';
    const why = messageOf(error).replace(/ in JSON at position.*|, ("|\.\.\.").*/s, '');
    throw new UsageError(`${path} is not valid JSON${where}: ${why}.`);
  }
}

/** Reads YAML with every scalar as text, so that its reader decides what `no`, `1.10` or `0,1` means. */
export async function readUserYaml(path: string): Promise<unknown> {
  const { parseDocument, visit } = await import('yaml');
  const text = (await readUserText(path)).replaceAll('\u00a0', ' ');
  const document = parseDocument(text, { schema: 'failsafe', merge: true, uniqueKeys: false });
  const [error] = document.errors;
  if (error) throw new UsageError(`${path} is not valid YAML: ${error.message.split('\n')[0]?.replace(/:$/, '')}.`);
  visit(document, {
    Scalar(key, node) {
      if (key !== 'key' && node.type === 'PLAIN' && /^(~|null|)$/i.test(String(node.value))) node.value = null;
    },
    Map(_key, node) {
      const seen = new Map<string, string>();
      for (const pair of node.items) {
        const [name, value] = [String(pair.key), String(pair.value)];
        if ((seen.get(name) ?? value) !== value) {
          throw new UsageError(`${path} gives ${name} twice, with different values.`, 'Keep one.');
        }
        seen.set(name, value);
      }
    },
  });
  return document.toJS();
}

/** Throws a UsageError that names the file and each field that is wrong. `known` are the keys to suggest. */
export function parseWith<T>(schema: z.ZodType<T>, value: unknown, path: string, known: readonly string[] = []): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  throw new UsageError(
    parsed.error.issues.flatMap((issue): Problem[] => {
      const field = issue.path.map((part) => (typeof part === 'number' ? `[${part}]` : `.${String(part)}`)).join('');
      const where = field ? `${path}: ${field.replace(/^\./, '')}` : path;
      if (issue.code !== 'unrecognized_keys') {
        return [{ message: `${where}: ${issue.message.replace(/^Invalid (input|option): /, '')}.` }];
      }
      return issue.keys.map((key) => ({ message: `${where}: unknown key ${key}.`, remedy: didYouMean(key, known) }));
    }),
  );
}
