import { expect, test } from 'vitest';
import { atifFaults } from '../support/atif.js';

const call = { tool_call_id: 'a', function_name: 'f', arguments: {} };
const document = (step = {}, root = {}) => ({
  schema_version: 'ATIF-v1.8',
  agent: { name: 'a', version: '1' },
  steps: [{ step_id: 1, source: 'agent', message: '', ...step }],
  ...root,
});
const observing = (result) => ({ observation: { results: [result] } });

test.each([
  [1, document({}, { agent: { name: 'a', version: '' } })],
  [2, document({ step_id: 2 })],
  [3, document({ timestamp: 'yesterday' })],
  [4, document({ source: 'user', tool_calls: [] })],
  [5, document({ tool_calls: [call], ...observing({ source_call_id: 'b' }) })],
  [6, document({ tool_calls: [call, call] })],
  [7, document({ llm_call_count: 0, metrics: {} })],
  [8, document({}, { subagent_trajectories: [document()] })],
  [9, document(observing({ subagent_trajectory_ref: [{ session_id: 's' }] }))],
  [10, document({ message: [{ type: 'image', source: { media_type: 'audio/wav', path: 'a.wav' } }] })],
  [11, document({ score: 1 })],
])('the checker of trajectories finds a breach of rule %i, and no other', (rule, broken) => {
  expect(atifFaults(broken)).toEqual([expect.stringMatching(`^rule ${rule}:`)]);
});
