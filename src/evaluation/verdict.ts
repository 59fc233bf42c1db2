import type { AttemptOutcome, Reference } from '../journal/events.js';
import { OUTPUT_PATH, PACKAGE_PATH } from './evaluator.js';
import type { EvaluationLimits } from './limits.js';
import type { EvaluatorReport } from './report.js';
import { improvementsOf, primaryScore, type Scores, toJson } from './scoring.js';

/** How Python and its libraries say that a module, memory, the network or a writable disk is wanting. */
const ENVIRONMENT_ERROR = new RegExp(
  [
    'ImportError|ModuleNotFoundError|No module named|cannot import name|Missing optional dependency',
    'cannot open shared object file|undefined symbol',
    'MemoryError|Unable to allocate|Cannot allocate memory|can.t allocate memory|std::bad_alloc',
    'Network is unreachable|name resolution|Name or service not known|Connection ?(Error|refused)|urlopen error',
    'Max retries exceeded|couldn.t connect to',
    'No space left on device|Read-only file system',
  ].join('|'),
  'i',
);
/** A hidden file of the package, or a program, is missing. A missing prediction is the agent's affair. */
const MISSING_PART = new RegExp(`No such file or directory: '(${PACKAGE_PATH}/[^']*|[\\w+-]+)'`);

/** The attempt that a report amounts to. `submitted` tells whether the output had any file for an instance. */
export function outcomeOf(
  report: EvaluatorReport,
  references: readonly Reference[],
  submitted: (instance: string) => boolean,
  limits: EvaluationLimits,
): AttemptOutcome {
  const failure = (error: string, traceback: string, environment_fault: boolean): AttemptOutcome => ({
    type: 'failure',
    error,
    traceback,
    environment_fault,
  });
  const logEnd = report.log.slice(-4000);
  switch (report.kind) {
    case 'scores': {
      const raw_scores = toJson(report.scores) as Record<string, unknown>;
      const swallowed = swallowedFault(report, references, submitted);
      if (swallowed) return failure(swallowed, `The evaluator returned ${JSON.stringify(raw_scores)}\n${logEnd}`, true);
      return { type: 'success', raw_scores, ...improvementsOf(references, report.scores) };
    }
    case 'raised':
      return failure(report.error, report.traceback, ENVIRONMENT_ERROR.test(report.error));
    case 'crashed': {
      const outOfMemory = report.how === 'SIGKILL' || ENVIRONMENT_ERROR.test(logEnd);
      return failure(`The evaluator ended with ${report.how} and no result.`, logEnd, outOfMemory);
    }
    case 'timeout':
      return failure(`The evaluator took more than ${limits.evaluatorSeconds} s.`, logEnd, false);
    case 'too_large':
      return failure(`The evaluator's result is larger than ${limits.resultBytes} bytes.`, logEnd, false);
  }
}

/** Whether every submitted instance got a score and no error, with no sign of trouble in the evaluator's environment. */
export function scoresAll(
  report: EvaluatorReport,
  references: readonly Reference[],
  submitted: (instance: string) => boolean,
): boolean {
  if (report.kind !== 'scores' || ENVIRONMENT_ERROR.test(report.log)) return false;
  const isSound = (each: Reference): boolean => {
    const error = statedError(report.scores, each.instance);
    if (submitted(each.instance)) return !error && primaryScore(each, report.scores) !== undefined;
    return !ENVIRONMENT_ERROR.test(error ?? '');
  };
  return references.every(isSound) && references.some((each) => primaryScore(each, report.scores) !== undefined);
}

/** An evaluator that catches its own failure returns null metrics, which must not pass for the agent's penalty. */
function swallowedFault(
  report: EvaluatorReport & { kind: 'scores' },
  references: readonly Reference[],
  submitted: (instance: string) => boolean,
): string | undefined {
  for (const reference of references) {
    if (primaryScore(reference, report.scores) !== undefined) continue;
    const stated = statedError(report.scores, reference.instance);
    if (stated) {
      if (ENVIRONMENT_ERROR.test(stated)) return stated;
    } else if (submitted(reference.instance)) {
      const sign = report.clues[0] ?? report.log.split('\n').find((line) => ENVIRONMENT_ERROR.test(line));
      if (sign) return `The evaluator gave no score and no reason, after this: ${sign}`;
    }
  }
  return undefined;
}

function statedError(scores: Scores, instance: string): string | undefined {
  const block = scores.get(instance);
  const error = block instanceof Map ? block.get('error') : scores.get('error');
  return typeof error === 'string' ? error : undefined;
}

/** Why a call on empty output shows that the evaluator cannot work here. Objecting to the output does not. */
export function trialProblem(report: EvaluatorReport, references: readonly Reference[]): string | undefined {
  switch (report.kind) {
    case 'scores':
      return references
        .map((reference) => statedError(report.scores, reference.instance) ?? '')
        .find((error) => ENVIRONMENT_ERROR.test(error) || MISSING_PART.test(error));
    case 'raised': {
      const aboutOutput = report.error.includes(OUTPUT_PATH) || report.error.startsWith('SystemExit');
      const unloadable = report.stage === 'load' && !aboutOutput;
      const wanting = ENVIRONMENT_ERROR.test(report.error) || MISSING_PART.test(report.error);
      return unloadable || wanting ? report.error : undefined;
    }
    case 'crashed':
      return report.how.startsWith('SIG') ? `it was ended by ${report.how}` : undefined;
    case 'timeout':
      return 'it ran past --evaluator-timeout';
    case 'too_large':
      return 'its result is larger than --max-result-size';
  }
}
