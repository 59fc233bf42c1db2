import type { TranscriptEntry } from 'naturebench-harness';

interface Item {
  id: string;
  type: string;
  status?: string;
  text: string;
  message: string;
  command: string;
  aggregated_output: string;
  exit_code: number | null;
}

/** Codex shows a command inside the shell's own command line, as one quoted word. */
export function commandOf(line: string): string {
  const word = /^\S+ -l?c (.*)$/s.exec(line)?.[1];
  const unquoted = word?.replace(
    /'([^']*)'|"([^"\\]*(?:\\.[^"\\]*)*)"|\\(.)/gs,
    (_all, single?: string, double?: string, escaped?: string) =>
      single ?? double?.replace(/\\([$`"\\])/g, '$1') ?? escaped ?? '',
  );
  return unquoted ?? line;
}

export function transcribe(text: string): TranscriptEntry[] | undefined {
  const { type, item, message }: { type: string; item?: Item; message: string } = JSON.parse(text);
  if (type === 'error') return [{ type: 'note', text: message }];
  if (type === 'item.updated' || /^(thread|turn)\./.test(type)) return [];
  if (!item) return undefined;

  const { id, type: name, status, ...fields } = item;
  const done = type === 'item.completed';
  const failed = status === 'failed';
  switch (name) {
    case 'agent_message':
      return done ? [{ type: 'text', text: item.text, reply: id }] : [];
    case 'reasoning':
      return done ? [{ type: 'reasoning', text: item.text }] : [];
    case 'error':
      return [{ type: 'note', text: item.message }];
    case 'command_execution': {
      if (!done) return [{ type: 'tool_call', id, name, input: { command: commandOf(item.command) } }];
      const output = `${item.exit_code ? `Exit code ${item.exit_code}\n` : ''}${item.aggregated_output}`;
      return [{ type: 'tool_result', id, output, failed }];
    }
    default:
      return [
        done
          ? { type: 'tool_result', id, output: JSON.stringify({ status, ...fields }), failed }
          : { type: 'tool_call', id, name, input: fields },
      ];
  }
}
