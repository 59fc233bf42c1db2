import { type Host, makePlan, type Plan } from '../../batch/plan/plan.js';
import type { BatchResult } from '../../batch/run-batch.js';
import { shellQuote } from '../../support/paths.js';
import { describePlan } from '../display/plan.js';
import { ProgressDisplay } from '../display/progress.js';
import { describeResults } from '../display/results.js';
import { inert, print, printError, shortPath } from '../display/text.js';
import { EXIT, watchInterrupts } from '../exit.js';
import { type Resolved, resolveOptions, type Typed } from '../options/resolve.js';
import { announceStart, detach, isDetached } from './detach.js';

export async function run(typed: Typed, host: Host): Promise<number> {
  const resolved = await resolveOptions(typed, host);
  if (resolved.downloadOnly) return (await import('./download.js')).download(resolved, host);
  return carryOut(await makePlan(resolved.settings, host), resolved);
}

export async function carryOut(plan: Plan, { dryRun, detach: inBackground }: Resolved): Promise<number> {
  if (dryRun) {
    for (const warning of plan.warnings) printError(`warning: ${inert(warning)}`);
    for (const { message } of plan.agentProblems.all)
      printError(`warning: a real run would be refused: ${inert(message)}`);
    plan.problems.throwAny();
    print(describePlan(plan));
    return EXIT.ok;
  }
  const { admit, executePlan } = await import('../../batch/run-batch.js');
  const display = new ProgressDisplay();
  if (inBackground && !isDetached()) {
    await admit(plan, display);
    return detach(plan.outDir);
  }
  const signal = watchInterrupts(() =>
    display.line(`Stopping. A second Ctrl-C leaves at once. To go on later: ${resumeCommand(plan.outDir)}`),
  );
  try {
    const result = await executePlan(plan, {
      signal,
      onEvent(event) {
        display.onEvent(event);
        if (event.type === 'started') announceStart();
      },
    });
    display.close();
    return report(result);
  } catch (error) {
    display.close();
    if (signal.aborted) return EXIT.interrupted;
    throw error;
  }
}

export function resumeCommand(outDir: string): string {
  return `naturebench resume ${shellQuote(shortPath(outDir))}`;
}

function report({ summary, outDir, unfinished, halted }: BatchResult): number {
  print(`\n${describeResults(summary)}\nResults: ${shortPath(outDir)}/run_summary.json`);
  if (unfinished.length === 0) return EXIT.ok;
  if (halted?.message) printError(`\nThe batch was halted. ${inert(halted.message)}`);
  printError(`\nNothing is lost. To go on, run the same command again, or: ${resumeCommand(outDir)}`);
  return halted?.cause === 'interrupted' ? EXIT.interrupted : EXIT.incomplete;
}
