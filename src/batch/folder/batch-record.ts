import { join } from 'node:path';
import PQueue from 'p-queue';
import type { Change, TaskEvent } from '../../journal/events.js';
import { Journal, type JournalListener, type Persist } from '../../journal/journal.js';
import type { TaskState } from '../../journal/state.js';
import { type BatchSummary, summaryOf } from '../../journal/summary.js';
import { writeTaskViews } from '../../journal/views.js';
import { standingVerdicts } from '../../judge/standing.js';
import type { Verdict } from '../../judge/verdict-file.js';
import { writeJsonAtomic } from '../../support/files.js';
import { isoTime, now } from '../../support/time.js';
import { transcriberOf, updateTrajectory } from '../../trajectory/task-steps.js';
import { type BatchFile, writeBatchFile } from './batch-file.js';

const SHOWN_EVENTS = new Set<TaskEvent['type']>([
  'run_started',
  'session',
  'attempt',
  'rescored',
  'run_ended',
  'fault',
  'finished',
  'reopened',
]);

/** A locked batch's files: `batch.json`, a journal a task, and the views that follow them. */
export class BatchRecord {
  readonly journals = new Map<string, Journal>();
  private readonly stale = new Set<Journal>();
  private readonly writer = new PQueue({ concurrency: 1 });
  private readonly openedAt = now();
  private live = true;
  private verdicts = new Map<string, Verdict>();

  constructor(
    readonly outDir: string,
    private file: BatchFile,
    private readonly persist: Persist,
    private readonly listener?: JournalListener,
  ) {}

  get batch(): BatchFile {
    return { ...this.file, seconds: this.file.seconds + (now() - this.openedAt) / 1000 };
  }

  async openJournal(task: string): Promise<Journal> {
    const journal = await Journal.open(
      join(this.outDir, task),
      { task, suite: this.file.tasks[0]?.suite, conditions: this.file.conditions },
      this.persist,
    );
    this.journals.set(task, journal);
    this.stale.add(journal);
    journal.subscribe((event, state) => {
      if (SHOWN_EVENTS.has(event.type)) {
        this.stale.add(journal);
        // One write that has yet to start covers every change until then.
        if (this.writer.size === 0) this.writeViews().catch(() => undefined);
      }
      this.listener?.(event, state);
    });
    return journal;
  }

  /** Notes the images that are in use, and changes that the user has accepted. */
  async note(images: Record<string, string>, changes: readonly Change[]): Promise<void> {
    if (changes.length === 0 && Object.entries(images).every(([name, id]) => this.file.images[name] === id)) return;
    const accepted = changes.map((change) => ({ ...change, at: isoTime(now()) }));
    this.file = {
      ...this.file,
      images: { ...this.file.images, ...images },
      accepted_changes: [...this.file.accepted_changes, ...accepted],
    };
    await this.save();
  }

  async save(): Promise<void> {
    await this.writer.add(() => this.persist(() => writeBatchFile(this.outDir, this.batch)));
  }

  summary(): BatchSummary {
    const judged = { verdicts: this.verdicts, skipJudge: this.file.settings.skipJudge === true };
    return summaryOf(this.states(), { seconds: this.batch.seconds, at: now(), live: this.live, ...judged });
  }

  async writeViews(): Promise<void> {
    await this.writer.add(async () => {
      // Read each time, since `naturebench judge` may be at work beside the batch.
      this.verdicts = await standingVerdicts(this.outDir, this.states());
      const summary = this.summary();
      for (const journal of [...this.stale]) {
        this.stale.delete(journal);
        const state = await journal.durableState().catch(() => undefined);
        if (state)
          await this.persist(() => writeTaskViews(journal.folder, state, this.live ? { at: now() } : undefined));
      }
      await this.persist(() => writeJsonAtomic(join(this.outDir, 'run_summary.json'), summary));
      await this.persist(() => writeBatchFile(this.outDir, this.batch));
    });
  }

  /** Leaves every view as it should be with no harness at work. */
  async close(): Promise<void> {
    this.live = false;
    for (const journal of this.journals.values()) this.stale.add(journal);
    await this.writeViews();
    // For runs that were ended with no driver, as by `stop`. A reader that finds no trajectory goes to the logs.
    for (const journal of this.journals.values()) {
      await updateTrajectory(journal, () => transcriberOf(this.outDir)).catch(() => undefined);
    }
  }

  private states(): TaskState[] {
    return this.file.tasks.flatMap(({ name }) => this.journals.get(name)?.state ?? []);
  }
}
