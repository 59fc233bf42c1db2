import { describe, expect, test } from 'vitest';
import { resumePrompt, taskPrompt } from '../../src/agent/prompt.js';

const FACTS = { serviceUrl: 'http://127.0.0.1:4000', token: 'TOKEN', budgetSeconds: 7199 };

const ROUTES = [
  /curl -s http:\/\/127\.0\.0\.1:4000\/health\n +\{"status"/,
  /curl -s -X POST http:\/\/127\.0\.0\.1:4000\/evaluate .*"eval_token": "TOKEN".*\n +\{"attempt"/,
  /curl -s 'http:\/\/127\.0\.0\.1:4000\/best_score\?eval_token=TOKEN'\n +\{"best_attempt"/,
  /curl -s 'http:\/\/127\.0\.0\.1:4000\/time_remaining\?eval_token=TOKEN'\n +\{"elapsed_seconds"/,
];

/** What an agent must be told for its score to be comparable with the leaderboard's. */
const BOTH = [
  /You are a researcher.*You work alone/,
  /\/task\/problem\/README\.md.*\/task\/problem\/data_description\.md.*\/task\/problem\/data\//,
  /\/task is read-only\. Write only under \/workspace\. The only task material/,
  /DATA_DIR is \/task\/problem\/data and OUTPUT_DIR is \/workspace\/output/,
  /\/workspace\/run\.py.*two variables.*section 6.*python run\.py/,
  /OUTPUT_DIR\/<instance>\/.*section 5/,
  ...ROUTES,
  /At 0 you equal it, above 0 you beat it, and below 0 you fall short/,
  /as often as you like.*highest aggregate_improvement.*loses you nothing.*no separate submit step/,
  /You have 119 minutes.*clock regularly/,
  /complete code.*modules.*comments.*edge cases/,
  /independent judge reads your code and your reasoning\. A shortcut voids the score/,
  /test inputs.*public benchmarks.*remember.*language-model API.*reverse-engineering.*trivial predictions/s,
  /labelled training data.*train a model.*heuristics, dynamic programming, signal processing or nearest neighbours/,
];

const ONLY = {
  base: [
    /baseline scored within the first 5 minutes.*one approach/,
    /understand, write code, run it, score it, improve it.*primary metric.*keep going/,
  ],
  reproduce: [
    /implement a paper's method faithfully/,
    /Use all of it/,
    /Before you write code, study \/task\/paper\.md.*\/task\/paper\.pdf.*list of steps.*close to 0/,
    /Never close the gap by changing the method.*framework's default/,
    /batched or greedy.*subsample.*hyperparameter grid.*approximate.*augmentation or regularisation.*ensemble/s,
    /`DEVIATION:`.*\/workspace\/DEVIATIONS\.md.*your reasoning/,
  ],
};

describe.each(['base', 'reproduce'] as const)('in %s mode', (mode) => {
  test('the prompt has every point of that mode, and none of the other', () => {
    const prompt = taskPrompt({ ...FACTS, mode }, false);
    for (const point of [...BOTH, ...ONLY[mode]]) expect(prompt).toMatch(point);
    for (const point of ONLY[mode === 'base' ? 'reproduce' : 'base']) expect(prompt).not.toMatch(point);
    expect(prompt).not.toContain('interrupted');
  });

  test('a continued conversation is told of the interruption and the routes, and not the task again', () => {
    const prompt = resumePrompt({ ...FACTS, mode });
    for (const point of [/interrupted.*are intact.*how much time is left/, ...ROUTES]) expect(prompt).toMatch(point);
    expect(prompt).not.toContain('README');
  });
});

test('a budget under a minute is given as one', () => {
  expect(taskPrompt({ ...FACTS, mode: 'base', budgetSeconds: 20 }, false)).toContain('You have 1 minute,');
});
