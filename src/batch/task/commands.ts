import { z } from 'zod';
import { counted } from '../../support/format.js';
import { tryJson } from '../../support/lines.js';

const replySchema = z.object({ run: z.number(), tool_calls: z.array(z.object({ input: z.string() })) });
const shellInputSchema = z.object({ command: z.string().optional(), cmd: z.string().optional() });

/** Compares the shell commands in the agent's log with those in the replies that passed the gateway. */
export class Commands {
  private readonly inLog = new Set<string>();
  /** By command, and true if its reply was the last of its run, which may have been stopped before it got that far. */
  private readonly inReplies = new Map<string, boolean>();
  private last = { run: -1, keys: [] as string[] };
  /** A reply held a script or was cut, so not every command can be read from the replies. */
  private opaque = false;

  logged(command: string): void {
    this.inLog.add(keyOf(command));
  }

  replied(line: string): void {
    const reply = replySchema.safeParse(tryJson(line)).data;
    if (!reply) return;
    if (reply.run === this.last.run) for (const key of this.last.keys) this.inReplies.set(key, false);
    const inputs = reply.tool_calls.map(({ input }) => shellInputSchema.safeParse(tryJson(input)).data);
    this.opaque ||= inputs.includes(undefined);
    this.last = { run: reply.run, keys: inputs.flatMap((input) => input?.command ?? input?.cmd ?? []).map(keyOf) };
    for (const key of this.last.keys) this.inReplies.set(key, this.inReplies.get(key) ?? true);
  }

  disagreement(logShowsCommands: boolean): string | undefined {
    const invented = this.opaque ? [] : [...this.inLog].filter((key) => !this.inReplies.has(key));
    const expected = logShowsCommands || this.inLog.size > 0 ? [...this.inReplies] : [];
    const omitted = expected.filter(([key, wasLast]) => !wasLast && !this.inLog.has(key));
    if (invented.length + omitted.length === 0) return undefined;
    return `The log shows ${counted(invented.length, 'command')} that no model reply holds, and lacks ${omitted.length} that one does. See model_replies.jsonl.`;
  }
}

/** Without quoting, or a change to the workspace, either of which a CLI may add or drop. */
function keyOf(command: string): string {
  return command
    .replace(/^['"]?cd \/workspace *&&/, '')
    .replace(/[^\p{L}\p{N}]/gu, '')
    .slice(0, 300);
}
