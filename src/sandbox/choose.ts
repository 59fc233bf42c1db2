import type { Env } from '../support/env.js';
import { BubblewrapBackend } from './bubblewrap/backend.js';
import type { Backend } from './sandbox.js';

export async function openBackend(name: string, env: Env): Promise<Backend> {
  if (name === 'bubblewrap') return new BubblewrapBackend(env);
  const [{ DockerBackend }, { connectEngine }] = await Promise.all([
    import('./docker/backend.js'),
    import('./docker/engine.js'),
  ]);
  return new DockerBackend(await connectEngine(env), env);
}

/** Docker when an engine answers or when real images are needed, else bubblewrap, with a notice for the user. */
export async function defaultBackend(env: Env, needsImages: boolean): Promise<{ name: string; notice?: string }> {
  const { connectEngine, engineProblem } = await import('./docker/engine.js');
  const problem = needsImages ? undefined : await engineProblem(await connectEngine(env));
  if (!problem) return { name: 'docker' };
  return { name: 'bubblewrap', notice: `${problem.message} Using bubblewrap, with this machine's own Python.` };
}
