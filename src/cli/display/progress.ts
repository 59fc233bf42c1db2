import { createLogUpdate } from 'log-update';
import type { BatchEvent } from '../../batch/context.js';
import { timeLeft } from '../../journal/clock.js';
import { bestAttempt, type TaskState } from '../../journal/state.js';
import { counted, formatDuration, formatScore } from '../../support/format.js';
import { now } from '../../support/time.js';
import { describeEvent } from './event-lines.js';
import { inert, shortPath, table } from './text.js';

const REDRAW_MS = 500;
const PLAIN_PROGRESS_MS = 15_000;
/** A task that waits this long for a GPU says why. */
const FIRST_PROGRESS_MS = 2000;

/** Shows a batch on standard error: a line an event, and on a terminal the tasks under way below them. */
export class ProgressDisplay {
  private readonly states = new Map<string, TaskState>();
  private readonly details = new Map<string, { text: string; shown?: string; due: number }>();
  private readonly warned = new Set<string>();
  private readonly live =
    process.stderr.isTTY && process.env.TERM !== 'dumb'
      ? createLogUpdate(process.stderr, { showCursor: true })
      : undefined;
  private timer?: NodeJS.Timeout;

  readonly onEvent = (event: BatchEvent): void => {
    switch (event.type) {
      case 'notice':
        this.line(event.message);
        return;
      case 'warning':
        this.warned.add(event.message);
        this.line(`warning: ${event.message}`);
        return;
      case 'started': {
        for (const state of event.states) this.states.set(state.name, state);
        const done = event.states.filter((state) => state.finished).length;
        this.line(
          `${counted(event.states.length, 'task')}${done ? `, ${done} already finished` : ''}, in ${shortPath(event.outDir)}`,
        );
        if (this.live) this.timer ??= setInterval(() => this.draw(), REDRAW_MS).unref();
        return;
      }
      case 'progress':
        this.progress(event.task, event.detail);
        return;
      case 'task': {
        const { name } = event.state;
        if (this.states.has(name)) this.states.set(name, event.state);
        if (event.event.type === 'phase' || event.event.type === 'run_started') this.details.delete(name);
        const told = event.event.type === 'flag' && this.warned.has(`${name}: ${event.event.message}`);
        const text = told ? undefined : describeEvent(event.event, event.state);
        if (text) this.taskLine(name, text);
      }
    }
  };

  line(text: string): void {
    this.live?.clear();
    process.stderr.write(`${inert(text).slice(0, 1000)}\n`);
  }

  close(): void {
    clearInterval(this.timer);
    this.live?.clear();
  }

  private taskLine(task: string, text: string): void {
    this.line(`${new Date().toTimeString().slice(0, 8)} ${task}: ${text}`);
  }

  private progress(task: string, text: string): void {
    const detail = { due: now() + FIRST_PROGRESS_MS, ...this.details.get(task), text };
    this.details.set(task, detail);
    // Figures change all the time, and a wait is worth a new line only when its reason does.
    const phase = this.states.get(task)?.phase ?? 'extracting';
    const gist = phase === 'waiting' ? text.replace(/\(.*?\)/g, '') : text;
    if (this.live || now() < detail.due || gist === detail.shown || text === 'for a worker') return;
    this.details.set(task, { text, shown: gist, due: now() + PLAIN_PROGRESS_MS });
    this.taskLine(task, `${phase}: ${text}`);
  }

  private draw(): void {
    const states = [...this.states.values()];
    const active = states
      .filter((state) => state.phase)
      .sort((a, b) => Number(b.phase === 'running') - Number(a.phase === 'running'));
    const room = Math.max(1, (process.stderr.rows || 24) - 4);
    const rows = active.slice(0, room).map((state) => [inert(state.name), state.phase ?? '', this.detailOf(state)]);
    const more = active.length > room ? `, ${active.length - room} more under way` : '';
    const lines = [
      '',
      ...(rows.length > 0 ? table(rows).split('\n') : []),
      `${states.filter((state) => state.finished).length} of ${states.length} finished${more}`,
    ];
    this.live?.(lines.map((line) => line.slice(0, (process.stderr.columns || 80) - 1)).join('\n'));
  }

  private detailOf(state: TaskState): string {
    if (state.phase !== 'running') return inert(this.details.get(state.name)?.text ?? '');
    const gpu = state.runs.at(-1)?.gpu;
    const left = formatDuration(timeLeft(state.clock, state.conditions.timeout, now()).budgetMs / 1000);
    const best = bestAttempt(state)?.outcome.aggregate_improvement;
    return [
      gpu && `GPU ${gpu.index}`,
      `${left} left`,
      counted(state.attempts.length, 'attempt'),
      best !== undefined && `best ${formatScore(best)}`,
    ]
      .filter(Boolean)
      .join(', ');
  }
}
