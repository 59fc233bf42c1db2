import type { AgentEvent } from '../../agent/definition.js';

/** What an agent is doing, as far as its output and its requests show. */
export class Activity {
  /** Its last word, unless it has taken up work again. */
  done?: { error?: string };
  /** Whether the adapter has made sense of any line. */
  spoke = false;
  private usesTools = false;
  private readonly openTools = new Set<string>();

  constructor(private lastAt: number) {}

  touch(at: number): void {
    this.lastAt = Math.max(this.lastAt, at);
  }

  take(event: AgentEvent): void {
    this.spoke = true;
    if (event.type === 'tool_result') this.openTools.delete(event.id);
    else this.done = event.type === 'done' ? event : undefined;
    if (event.type === 'done') this.openTools.clear();
    if (event.type === 'tool_call') {
      this.usesTools = true;
      this.openTools.add(event.id);
    }
  }

  /**
   * `lingered`: it has had its last word and does not exit. `stalled`: it has gone silent between tools. Silence inside
   * a tool call means nothing, since training is quiet too, and neither does silence of an agent that reports no tools.
   */
  trouble(at: number, limits: { exitGrace: number; stallTimeout: number }): 'lingered' | 'stalled' | undefined {
    const quietSeconds = (at - this.lastAt) / 1000;
    if (this.done) return quietSeconds >= limits.exitGrace ? 'lingered' : undefined;
    return this.usesTools && this.openTools.size === 0 && quietSeconds >= limits.stallTimeout ? 'stalled' : undefined;
  }
}
