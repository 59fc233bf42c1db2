import type { TranscriptEntry } from 'naturebench-harness';

interface Line {
  type: string;
  role?: string;
  content: string;
  tool_id: string;
  tool_name: string;
  parameters?: Record<string, unknown>;
  status?: string;
  output?: string;
  message: string;
  error?: { message?: string };
}

export function transcribe(text: string): TranscriptEntry[] | undefined {
  const line: Line = JSON.parse(text);
  switch (line.type) {
    case 'init':
    case 'result':
      return [];
    case 'message':
      // The user's is the prompt, echoed.
      return line.role === 'user' ? [] : [{ type: 'text', text: line.content }];
    case 'tool_use':
      return [{ type: 'tool_call', id: line.tool_id, name: line.tool_name, input: line.parameters ?? {} }];
    case 'tool_result': {
      const output = line.error?.message ?? line.output ?? '';
      return [{ type: 'tool_result', id: line.tool_id, output, failed: line.status === 'error' }];
    }
    case 'error':
      return [{ type: 'note', text: line.message }];
    default:
      return undefined;
  }
}
