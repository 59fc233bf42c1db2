import { type EvaluatorSetup, runEvaluator } from '../../evaluation/evaluator.js';
import { evaluatorHostEnvironment } from '../../evaluation/host-python.js';
import { trialProblem } from '../../evaluation/verdict.js';
import type { Reference } from '../../journal/events.js';
import type { Environment, EnvironmentRequest, OutboundRoute } from '../../sandbox/sandbox.js';
import { Fault } from '../../support/errors.js';
import { DEMO_FOLDER } from '../../tasks/catalogue.js';
import type { TaskRef } from '../../tasks/select.js';
import type { UsablePackage } from '../plan/packages.js';
import type { Plan } from '../plan/plan.js';

/** How a task's evaluator is to be run. `make` prepares an image. */
export async function evaluatorFor(
  plan: Pick<Plan, 'settings' | 'evaluators' | 'outDir' | 'cwd' | 'env'> & { tasks: readonly { ref: TaskRef }[] },
  task: string,
  found: UsablePackage,
  { route, ...setting }: Pick<EvaluatorSetup, 'backend' | 'owner' | 'workFolder' | 'limits'> & { route: OutboundRoute },
  make: (request: EnvironmentRequest) => Promise<Environment>,
): Promise<EvaluatorSetup> {
  const choice = plan.evaluators.choose(task, setting.backend);
  const onHost = choice && choice.kind !== 'image' && (await evaluatorHostEnvironment(choice, plan.cwd, plan.env));
  const proxy = plan.settings.proxyMode === 'host' ? route.env : {};
  const packages = plan.tasks.flatMap(({ ref }) => ref.folder ?? []);
  const { suite } = found;
  const { cwd, env, settings } = plan;
  return {
    ...setting,
    grade: suite && ((grading, signal) => suite.grade(grading, { cwd, env, settings, signal })),
    environment: onHost || (await make(choice ? { image: choice.value } : found.environment)),
    packageDir: found.folder,
    network: choice?.network ? proxy : undefined,
    hidden: [DEMO_FOLDER, plan.settings.dataDir, plan.outDir, found.folder, ...packages],
  };
}

/** Calls the evaluator on empty output. Throws a Fault if that shows that it cannot work here. */
export async function tryEvaluator(
  evaluator: EvaluatorSetup,
  references: readonly Reference[],
  signal: AbortSignal,
): Promise<void> {
  if (evaluator.grade) return;
  const problem = trialProblem(await runEvaluator(evaluator, async () => undefined, signal), references);
  if (!problem) return;
  const remedy = 'Mend that environment, or choose another with --eval-python or --eval-env-mapping.';
  throw new Fault(
    'evaluator',
    `The evaluator does not work in ${evaluator.environment.base.name}: ${problem}. ${remedy}`,
    { retryable: false },
  );
}
