import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';

/** The keys of each object of ATIF v1.8, with their types. A `!` marks a required one, and `[]` an array. */
const SHAPES = {
  root: 'schema_version:string! agent:agent! steps:step[]! session_id:string trajectory_id:string notes:string final_metrics:totals continued_trajectory_ref:string subagent_trajectories:object[] extra:object',
  agent: 'name:string! version:string! model_name:string tool_definitions:object[] extra:object',
  step: 'step_id:integer! source:string! message:content! timestamp:string observation:observation llm_call_count:integer is_copied_context:boolean extra:object model_name:string reasoning_effort:any reasoning_content:string tool_calls:call[] metrics:metrics',
  call: 'tool_call_id:string! function_name:string! arguments:object! extra:object',
  observation: 'results:result[]!',
  result: 'source_call_id:string content:content subagent_trajectory_ref:reference[] extra:object',
  reference: 'trajectory_id:string trajectory_path:string session_id:string extra:object',
  metrics:
    'prompt_tokens:integer completion_tokens:integer cached_tokens:integer cost_usd:number prompt_token_ids:integer[] completion_token_ids:integer[] logprobs:number[] extra:object',
  totals:
    'total_prompt_tokens:integer total_completion_tokens:integer total_cached_tokens:integer total_cost_usd:number total_steps:integer extra:object',
  part: 'type:string! text:string source:media',
  media: 'media_type:string! path:string! duration_sec:number',
};
const AGENT_ONLY = ['model_name', 'reasoning_effort', 'reasoning_content', 'tool_calls', 'metrics'];
const ISO_8601 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?$/;

function shapeFaults(value, type: string, path: string): string[] {
  const unless = (fits: boolean) => (fits ? [] : [`shape: ${path} is no ${type}`]);
  if (type.endsWith('[]')) {
    if (!Array.isArray(value)) return unless(false);
    return value.flatMap((item, index) => shapeFaults(item, type.slice(0, -2), `${path}[${index}]`));
  }
  if (type === 'any') return [];
  if (type === 'content') return typeof value === 'string' ? [] : shapeFaults(value, 'part[]', path);
  if (type === 'integer') return unless(Number.isInteger(value));
  if (['string', 'number', 'boolean'].includes(type)) return unless(typeof value === type);
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return unless(false);
  if (type === 'object') return [];
  const fields = new Map<string, string>(SHAPES[type].split(' ').map((field) => field.split(':')));
  return [
    ...Object.keys(value).flatMap((key) => (fields.has(key) ? [] : `rule 11: ${path}.${key}`)),
    ...[...fields].flatMap(([key, kind]) =>
      value[key] === undefined && !kind.endsWith('!')
        ? []
        : shapeFaults(value[key], kind.replace('!', ''), `${path}.${key}`),
    ),
  ];
}

/** Every way in which a document breaks the field types or the eleven validation rules of ATIF v1.8. */
export function atifFaults(root, path = ''): string[] {
  const faults = shapeFaults(root, 'root', path);
  if (faults.some((fault) => fault.startsWith('shape'))) return faults;
  const rule = (number: number, holds: unknown, where: string) => holds || faults.push(`rule ${number}: ${where}`);
  const distinct = (items: unknown[]) => new Set(items).size === items.length;
  const nested = root.subagent_trajectories ?? [];
  const nestedIds = nested.map((each) => each.trajectory_id);

  rule(1, /^ATIF-v1\.[0-8]$/.test(root.schema_version) && root.agent.name && root.agent.version, path);
  rule(2, root.steps.length > 0, path);
  for (const [index, step] of root.steps.entries()) {
    const where = `${path}.steps[${index}]`;
    const callIds = (step.tool_calls ?? []).map((call) => call.tool_call_id);
    const results = step.observation?.results ?? [];
    const { timestamp, source } = step;
    rule(2, step.step_id === index + 1, where);
    rule(3, timestamp === undefined || (ISO_8601.test(timestamp) && Date.parse(timestamp) >= 0), where);
    rule(4, source === 'agent' || (/^(system|user)$/.test(source) && !AGENT_ONLY.some((key) => key in step)), where);
    for (const { source_call_id: id } of results) rule(5, id === undefined || callIds.includes(id), where);
    rule(6, distinct(callIds), where);
    rule(7, step.llm_call_count !== 0 || !('metrics' in step || 'reasoning_content' in step), where);
    for (const reference of results.flatMap((result) => result.subagent_trajectory_ref ?? [])) {
      rule(9, reference.trajectory_path || nestedIds.includes(reference.trajectory_id ?? ''), where);
    }
    for (const part of [step.message, ...results.map((result) => result.content)].filter(Array.isArray).flat()) {
      const media = part.text === undefined && part.source?.media_type.startsWith(`${part.type}/`);
      rule(10, part.type === 'text' ? part.text !== undefined && !part.source : media, where);
    }
  }
  for (const [index, each] of nested.entries()) {
    const where = `${path}.subagent_trajectories[${index}]`;
    rule(8, each.trajectory_id && distinct(nestedIds) && atifFaults(each, where).length === 0, where);
  }
  return faults;
}

/** A task's trajectory, once it has been found valid, in order of time, and with totals that are its steps' sums. */
export function validTrajectory(taskFolder: string) {
  const trajectory = JSON.parse(readFileSync(join(taskFolder, 'trajectory.json'), 'utf8'));
  const { steps, final_metrics: totals } = trajectory;
  expect(atifFaults(trajectory)).toEqual([]);
  expect(trajectory.schema_version).toBe('ATIF-v1.8');
  const times = steps.map((step) => Date.parse(step.timestamp));
  expect(times.filter((time, index) => !(time >= (times[index - 1] ?? 1)))).toEqual([]);
  expect(totals.total_steps).toBe(steps.length);
  for (const name of ['prompt_tokens', 'completion_tokens', 'cached_tokens']) {
    expect(steps.reduce((sum, step) => sum + (step.metrics?.[name] ?? 0), 0)).toBe(totals[`total_${name}`] ?? 0);
  }
  return trajectory;
}
