import { evaluatorHostEnvironment } from '../../evaluation/host-python.js';
import { agentHasRun } from '../../journal/state.js';
import { defaultBackend, openBackend } from '../../sandbox/choose.js';
import { OFFICIAL_BASE_IMAGE } from '../../sandbox/dockerfile.js';
import type { Backend } from '../../sandbox/sandbox.js';
import { SUITE_IMAGE } from '../../suites/registry.js';
import type { Problems } from '../../support/problems.js';
import { gpuNeedOf, type Plan, tasksToRun } from '../plan/plan.js';
import { imageNeedOf } from './images.js';

export interface CheckedBackend {
  backend: Backend;
  imageNames: string[];
  /** Whether it passed its check, and so can be asked things. */
  works: boolean;
  notice?: string;
}

/** Chooses the back end, and checks it and the evaluators' environments. */
export async function checkSandbox(plan: Plan, problems: Problems): Promise<CheckedBackend | undefined> {
  const { settings, env } = plan;
  const tasks = tasksToRun(plan);
  const { must, should } = imageNeedOf(plan);

  // A batch keeps its back end, so that an engine which is down for a moment does not change the conditions.
  const begun = plan.tasks.some(({ state }) => state && agentHasRun(state))
    ? plan.existing?.conditions.sandbox
    : undefined;
  const asked = settings.sandbox ?? (typeof begun === 'string' ? begun : undefined);
  const choice = await problems.from(() =>
    asked ? { name: asked, notice: undefined } : defaultBackend(env, Boolean(must ?? should)),
  );
  const backend = choice && (await problems.from(() => openBackend(choice.name, env)));
  if (!backend) return undefined;
  if (!backend.hasImages && should) {
    plan.warnings.push(
      `Tasks get this machine's programs, although ${should}. Such scores do not compare with others'.`,
    );
  }

  const choices = tasks.flatMap(({ ref }) => plan.evaluators.choose(ref.name, backend) ?? []);
  const taskImages = tasks.map(
    (task) => task.package?.parentImage ?? settings.baseImage ?? (task.ref.suite ? SUITE_IMAGE : OFFICIAL_BASE_IMAGE),
  );
  const imageNames = [
    ...new Set([...taskImages, ...choices.flatMap((each) => (each.kind === 'image' ? [each.value] : []))]),
  ];
  const { proxyMode, proxyContainer: container, proxyNetwork: network } = settings;
  const found = await backend.check({
    gpus: tasks.some(({ ref, group }) => group && gpuNeedOf(plan, ref.name, group)),
    limits: { cpus: settings.cpus, memoryBytes: settings.memory },
    images: backend.hasImages ? (should ?? must) : must,
    imageNames,
    sidecar: proxyMode === 'sidecar' && container && network ? { container, network } : undefined,
  });
  problems.add(...found);

  for (const each of new Map(choices.map((choice) => [choice.origin, choice])).values()) {
    const remedy = 'Create it, name another, or leave out --eval-env-mapping and --eval-python to use the default.';
    if (each.kind !== 'image') await problems.from(() => evaluatorHostEnvironment(each, plan.cwd, env), remedy);
  }
  return { backend, imageNames, works: found.length === 0, notice: choice.notice };
}
