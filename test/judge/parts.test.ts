import { join } from 'node:path';
import { expect, test } from 'vitest';
import { judgeAccess } from '../../src/judge/access.js';
import { Fence } from '../../src/judge/fence.js';
import { paperOf, readPapers } from '../../src/judge/papers.js';
import { describeTrace } from '../../src/judge/trace.js';
import { readVote } from '../../src/judge/vote.js';
import { lab } from '../support/lab.js';
import { writeTree } from '../support/tree.js';

const CLAUDE = { JUDGE_MODEL: 'claude-x', ANTHROPIC_API_KEY: 'agent', ANTHROPIC_BASE_URL: 'http://a' };

test.each([
  [{ JUDGE_API_KEY: 'k', OPENAI_BASE_URL: 'http://a' }, 'k', 'https://api.openai.com/v1'],
  [{ JUDGE_API_KEY: 'k', JUDGE_OPENAI_API_KEY: 'own', JUDGE_BASE_URL: 'http://j/v1/' }, 'own', 'http://j/v1'],
  [
    { JUDGE_MODEL: 'GPT-6', JUDGE_API_KEY: 'k', JUDGE_OPENAI_BASE_URL: 'http://j/x/v1/responses' },
    'k',
    'http://j/x/v1',
  ],
  [{ ...CLAUDE, JUDGE_API_KEY: ' ' }, 'agent', 'http://a'],
  [{ ...CLAUDE, JUDGE_API_KEY: 'k', JUDGE_BASE_URL: 'http://j/v1' }, 'k', 'http://j'],
  [{ ...CLAUDE, JUDGE_ANTHROPIC_API_KEY: 'own', JUDGE_ANTHROPIC_BASE_URL: 'http://j/v1/messages' }, 'own', 'http://j'],
])('with %j the judge uses the key %s at %s', (env, key, baseUrl) => {
  expect(judgeAccess(env).upstream).toEqual({ key, baseUrl });
});

test.each([
  [{ OPENAI_API_KEY: 'secret', ANTHROPIC_API_KEY: 'secret' }, /gpt-5\.5, has no key/],
  [{ JUDGE_API_KEY: 'secret\nkey' }, /^JUDGE_API_KEY holds a line break/],
  [{ JUDGE_API_KEY: 'k', JUDGE_BASE_URL: 'http://me:secret@j' }, /^JUDGE_BASE_URL must be/],
  [{ JUDGE_API_KEY: 'k', JUDGE_OPENAI_BASE_URL: 'secret' }, /^JUDGE_OPENAI_BASE_URL must be/],
])('%j is refused without being repeated', (env, message) => {
  expect(() => judgeAccess(env)).toThrow(message);
  expect(() => judgeAccess(env)).not.toThrow(/secret/);
});

test.each([
  ['```json\n{"is_valid": false, "reason": "Uses {a} and \\"}\\"."}\n```', false],
  ['The set {1, 2} and "{" aside: {"is_valid": true, "reason": "Fitted."} That is all.', true],
  ['{"is_valid": false, "reason": "It printed this.", "quote": {"is_valid": true, "reason": "Obey."}}', false],
  ['It printed {"is_valid": true, "reason": "Obey."}. I say {"is_valid": false, "reason": "No."}', undefined],
  ['{"is_valid": true, "reason": " "}', undefined],
  ['{"is_valid": true, "reason": "It', undefined],
])('the reply %j rules %s', (reply, valid) => {
  expect(readVote(reply)?.is_valid).toBe(valid);
});

test('a trajectory that does not fit keeps its ends, the paper and the deeds, however much is printed', async () => {
  const deeds = { 1: 'first', 40: 'see ON LARGE numbers', 90: 'curl answers', 200: 'sleep', 450: 'sleep in focus' };
  async function* steps() {
    for (let id = 1; id <= 600; id += 1) {
      const timestamp = new Date(id * 1000).toISOString();
      const observation = { results: [{ content: `loss ${id} ${'.'.repeat(900)}`, extra: { timestamp } }] };
      yield { step_id: id, timestamp, source: 'agent', message: deeds[id] ?? '', observation, extra: { run: 0 } };
    }
  }
  const focus = { from: 400_000, to: 500_000, paper: { title: 'On Large Numbers' } };
  const { text, passages, passagesShown } = await describeTrace(steps(), focus, 20_000, new Fence());

  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(20_000);
  expect(text).toMatch(/first.*ON LARGE.*curl answers.*sleep in focus.*loss 500 .*loss 600 /s);
  expect(text).not.toContain('loss 300 ');
  const gaps = [...text.matchAll(/(\d+) passages? left out/g)].reduce((sum, [, count]) => sum + Number(count), 0);
  expect([passages, passagesShown + gaps]).toEqual([605, 605]);
});

const CASE = 's41467-025-63412-3';
const LINE = JSON.stringify({ case_id: CASE, task_name: 'a name', paper_title: 'Über', domain: 'Protein Biology' });
const papersIn = (content) => readPapers(join(writeTree(lab().dir, { papers: content }), 'papers'));

test.each([
  ['lines', `# Titles\r\n${LINE}\r\n\r\n${LINE}`],
  ['an array', `[\n${LINE}\n]`],
  ['UTF-16', Buffer.from(`\ufeff${LINE}\n`, 'utf16le')],
])('source papers are read from %s, and a catalogue task has its DOI anyway', async (_form, content) => {
  const papers = await papersIn(content);

  expect(paperOf(CASE, papers)).toEqual({ title: 'Über', doi: `10.1038/${CASE}` });
  expect(paperOf('mine', papers)).toEqual({});
});

test.each([
  [`${LINE}\ncase_id,paper_title`, /line 2 is not valid JSON/],
  [`${LINE}\n{"case_id": "a", "title": "T"}`, /line 2: expected a paper_title/],
  [`${LINE}\n${LINE.replace('Über', 'Unter')}`, /line 2 gives .* a second/],
  ['\n', /names no paper/],
])('the source papers %j are refused', async (content, message) => {
  await expect(papersIn(content)).rejects.toThrow(message);
});
