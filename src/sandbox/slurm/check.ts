import type { Problem } from '../../support/errors.js';
import { Problems } from '../../support/problems.js';
import { which } from '../../support/which.js';
import type { JobRequest } from '../sandbox.js';
import { PROGRAMS, runSlurm } from './commands.js';
import type { Cluster } from './job.js';
import { REQUEST_REMEDY, TOO_MANY_JOBS } from './submit.js';
import { Switchboard } from './switchboard.js';

/** A trial fails for these, whereas a real job would wait. */
const BUSY = /nodes are busy|Required node not available|partition configuration not available now/i;

/** That Slurm answers and would take a job of each kind, which it can say without queueing one. */
export async function checkCluster(
  { env, poller, advertiseHost }: Cluster,
  jobs: readonly JobRequest[],
  argumentsOf: (job: JobRequest) => Promise<string[]>,
): Promise<Problem[]> {
  for (const program of PROGRAMS) {
    if (await which(program, env)) continue;
    const remedy = "Run this on a cluster's login node, or use --sandbox apptainer to run tasks on this machine.";
    return [{ message: `Slurm's ${program} is not on the PATH.`, remedy }];
  }
  const problems = new Problems();
  await problems.from(() => Switchboard.open(advertiseHost));
  if (!(await problems.from(() => poller.recent(), 'Try again when squeue works.'))) return problems.all;
  const refused = new Map<string, string[]>();
  for (const job of jobs) {
    const args = [...(await argumentsOf(job)), '--test-only'];
    const { complaint, away } = await runSlurm('sbatch', args, env, '#!/bin/sh\n');
    if (!complaint || away || TOO_MANY_JOBS.test(complaint) || BUSY.test(complaint)) continue;
    refused.set(complaint, [...(refused.get(complaint) ?? []), job.group]);
  }
  for (const [complaint, groups] of refused) {
    problems.add({
      message: `Slurm would refuse the ${groups.join(' and ')} jobs: ${complaint}.`,
      remedy: REQUEST_REMEDY,
    });
  }
  return problems.all;
}
