import { join } from 'node:path';
import type { Journal } from './journal.js';

export function logPaths({
  folder,
  state,
}: Pick<Journal, 'folder' | 'state'>): Record<'stdout' | 'stderr' | 'times', string> {
  const stem = join(folder, state.conditions.agent);
  return { stdout: `${stem}.jsonl`, stderr: `${stem}.err`, times: `${stem}.times` };
}
