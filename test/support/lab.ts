import { expect, onTestFinished } from 'vitest';
import { openWorkbench } from './workbench.js';

/** A workbench that is cleared away when the test ends. */
export function lab(options?: Parameters<typeof openWorkbench>[0]) {
  const bench = openWorkbench(options);
  onTestFinished(bench.close);
  return bench;
}

/** Awaits a command and checks its exit code, showing its output if that is wrong. */
export async function exits(code: number, running) {
  const result = await running;
  expect(result.code, result.output).toBe(code);
  return result;
}
