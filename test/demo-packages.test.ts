import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { scratch, writeTree } from './support/scratch.js';

type Table = string[][];
type Scores = Record<string, Record<string, number | string | null>>;

const root = fileURLToPath(new URL('..', import.meta.url));
const demo = join(root, 'task-set/demo');
const readText = (...path: string[]) => readFileSync(join(...path), 'utf8');
const toCsv = (table: Table, end = '\n') => table.map((row) => row.join(',') + end).join('');
const readTable = (...path: string[]): Table =>
  readText(...path)
    .trim()
    .split(/\r?\n/)
    .map((line) => line.split(','));

// Resolved once, because a version manager's `python3` shim is slow and needs its own variables.
const python = (await execa('python3', ['-c', 'import sys; print(sys.executable)'])).stdout;

/** Imports a package's evaluator and calls it, as the harness does. */
async function evaluate(folder: string, output: string): Promise<Scores> {
  const call = 'import json, evaluator; print(json.dumps(evaluator.run_evaluation(), allow_nan=False))';
  const env = { OUTPUT_DIR: output, PYTHONPATH: join(folder, 'evaluation') };
  return JSON.parse((await execa(python, ['-B', '-S', '-c', call], { env, extendEnv: false, cwd: output })).stdout);
}

/** Runs the baseline agent against a local service that answers each submission with `answer`. */
async function runBaseline(data: string, answer: (output: string) => Promise<[status: number, body: object]>) {
  const output = scratch();
  const requests: unknown[] = [];
  const server = createServer(async (request, response) => {
    requests.push([request.method, request.url, await json(request)]);
    const [status, body] = await answer(output);
    response.writeHead(status).end(JSON.stringify(body));
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  // A request sent through this proxy would arrive with the whole URL as its path.
  const env = { EVAL_SERVICE_URL: url, EVAL_TOKEN: 'made-up', DATA_DIR: data, OUTPUT_DIR: output, http_proxy: url };
  const script = join(root, 'agents/baseline/solve.py');
  const result = await execa(python, ['-B', '-S', script], { env, extendEnv: false, cwd: output, reject: false });
  return { exitCode: result.exitCode, stdout: result.stdout, stderr: result.stderr, requests, output };
}

const packages = readdirSync(demo).map((name) => {
  const folder = join(demo, name);
  const metadata = JSON.parse(readText(folder, 'metadata.json'));
  const instances: string[] = metadata.performance_entries.map((entry) => entry.dataset_name);
  const metric: string = metadata.performance_entries[0].metrics[0].name;
  return { name, folder, metadata, instances, metric };
});

test('the catalogue holds the 90 official cases', () => {
  const { credit, cases } = JSON.parse(readText(root, 'task-set/catalogue.json'));
  const countBy = (key: string) => {
    const counts: Record<string, number> = {};
    for (const entry of cases) counts[entry[key]] = (counts[entry[key]] ?? 0) + 1;
    return counts;
  };
  expect(credit).toContain('NatureBench authors');
  expect(Object.keys(countBy('id'))).toHaveLength(90);
  for (const { id } of cases) expect(id).toMatch(/^s\d{5}-\d{3}-\d{5}-[\da-z]$/);
  expect(countBy('group')).toEqual({ cpu: 3, gpu_high: 17, gpu_low: 70 });
  expect(countBy('domain')).toEqual({
    'Biomedical Modeling': 14,
    'Cellular Omics': 31,
    'Molecular Design': 11,
    'Physical Modeling': 13,
    'Protein Biology': 16,
    'Relational Reasoning': 5,
  });
});

test('the demo has a multi-instance package and both metric directions', () => {
  const directions = packages.map(({ metadata }) => metadata.performance_entries[0].metrics[0].metric_direction);
  expect(packages.length).toBeGreaterThanOrEqual(3);
  expect(packages.some(({ instances }) => instances.length > 1)).toBe(true);
  expect(new Set(directions)).toEqual(new Set(['higher_is_better', 'lower_is_better']));
});

describe.each(packages)('$name', ({ folder, metadata, instances, metric }) => {
  const [first, ...others] = instances;
  const isRegression = metric === 'RMSE';
  const perfect = (names: string[]) => Object.fromEntries(names.map((name) => [name, { [metric]: +!isRegression }]));
  const truth = (instance: string) => readTable(folder, 'evaluation/ground_truth', instance, 'labels.csv');
  const data = (instance: string, file: string) => readTable(folder, 'problem/data', instance, file);
  const [header, ...answers] = truth(first);
  const withFirstValue = (value: string) => toCsv([header, [answers[0][0], value], ...answers.slice(1)]);

  /** Scores the given file for the first instance, and the true answers for the others. */
  function score(predictions: string | Uint8Array) {
    const files = Object.fromEntries(others.map((name) => [`${name}/predictions.csv`, toCsv(truth(name))]));
    return evaluate(folder, writeTree(scratch(), { ...files, [`${first}/predictions.csv`]: predictions }));
  }

  test('its metadata, documents and folders agree', () => {
    const readme = readText(folder, 'problem/README.md');
    expect(readme).toContain(`# ${metadata.task_name}`);
    expect(readme.match(/^## \d/gm)).toEqual(['## 1', '## 2', '## 3', '## 4', '## 5', '## 6']);
    expect(readme).toContain(`**${metric}**`);
    expect(readme).toContain(`\`${header.join(',')}\``);
    expect(readdirSync(join(folder, 'problem/data'))).toEqual(instances);
    expect(readdirSync(join(folder, 'evaluation/ground_truth'))).toEqual(instances);
    for (const name of instances) {
      expect(readme).toContain(`| \`${name}\` | ${data(name, 'train.csv').length - 1} | ${truth(name).length - 1} |`);
    }
    for (const { metrics } of metadata.performance_entries) {
      expect(Number(metrics[0].sota_score[0].value)).toBeGreaterThan(0);
      expect(metrics[0].source_description).toMatch(/^(Published under another protocol|Not a published result)/);
    }
    expect(metadata.compute_resource_requirements.gpu_compute.severity).toBe('none');
    expect(readText(folder, 'licenses/ATTRIBUTION.txt')).toContain('CC BY 4.0');
  });

  test.each(instances)('the answers of %s are hidden', (name) => {
    const ids = (table: Table) => table.slice(1).map(([id]) => id);
    const [train, held] = [data(name, 'train.csv'), data(name, 'test.csv')];
    expect(readdirSync(join(folder, 'problem/data', name))).toEqual(['test.csv', 'train.csv']);
    expect([...held[0], header[1]]).toEqual(train[0]);
    expect(ids(held)).toEqual(ids(truth(name)));
    expect(ids(train).filter((id) => ids(held).includes(id))).toEqual([]);
    // In rows sorted by target, the value would change only once for each distinct value.
    const values = truth(name).map(([, value]) => value);
    expect(values.filter((value, row) => value !== values[row - 1]).length).toBeGreaterThan(new Set(values).size);
  });

  test('the true answers score perfectly', async () => {
    expect(await score(toCsv([header, ...answers]))).toEqual(perfect(instances));
  });

  test('a BOM, CRLF, spaces, blank lines and any order of rows and columns are accepted', async () => {
    const table = [header, ...answers.toReversed()].map(([id, value]) => [` ${value}`, 'extra', `${id} `]);
    expect(await score(`\uFEFF${toCsv(table, '\r\n')}\r\n`)).toEqual(perfect(instances));
  });

  test('one wrong answer costs what the metric says', async () => {
    const right = answers[0][1];
    const wrong = isRegression ? `${Number(right) + 2}` : answers.find(([, label]) => label !== right)[1];
    const expected = isRegression ? Math.sqrt(4 / answers.length) : 1 - 1 / answers.length;
    expect((await score(withFirstValue(wrong)))[first][metric]).toBeCloseTo(expected, 12);
  });

  test('an empty output folder gives null for every instance', async () => {
    const missing = { [metric]: null, error: "predictions.csv is missing from this instance's output folder" };
    expect(await evaluate(folder, scratch())).toEqual(Object.fromEntries(instances.map((name) => [name, missing])));
  });

  test('a folder in place of the file gives null', async () => {
    const output = scratch();
    mkdirSync(join(output, first, 'predictions.csv'), { recursive: true });
    const error = 'predictions.csv cannot be read as a UTF-8 CSV file';
    expect((await evaluate(folder, output))[first]).toEqual({ [metric]: null, error });
  });

  const badValue = isRegression ? /test_001 .* not a finite number/ : /test_001 .* unknown label/;
  test.each<[string, string | Uint8Array, RegExp]>([
    ['an empty file', '', /must name the columns/],
    ['no header', toCsv(answers), /must name the columns/],
    ['a missing id', toCsv([header, ...answers.slice(1)]), /no prediction for id 'test_001'/],
    ['a duplicate id', toCsv([header, ...answers, answers[0]]), /duplicate id 'test_001'/],
    ['an unknown id', toCsv([header, ...answers, ['other', answers[0][1]]]), /unknown id 'other'/],
    ['a short row', toCsv([header, [answers[0][0]], ...answers.slice(1)]), /row 1 has 1 fields/],
    ['NaN', withFirstValue('NaN'), badValue],
    ['infinity', withFirstValue('inf'), badValue],
    ['an empty value', withFirstValue(''), badValue],
    ['an unknown word', withFirstValue('maybe'), badValue],
    ['bytes that are not text', Uint8Array.of(0x93, 0xff, 0x00), /cannot be read/],
  ])('%s fails that instance alone, with a reason and no path', async (_, predictions, reason) => {
    const scores = await score(predictions);
    expect(scores).toEqual({ ...perfect(others), [first]: { [metric]: null, error: expect.stringMatching(reason) } });
    expect(scores[first].error).not.toContain('/');
  });

  test('the baseline agent submits four valid attempts and learns something', async () => {
    const run = await runBaseline(join(folder, 'problem/data'), async (output) => [
      200,
      { raw_scores: await evaluate(folder, output) },
    ]);
    expect(run).toMatchObject({ exitCode: 0, stderr: '' });
    expect(run.requests).toEqual(Array(4).fill(['POST', '/evaluate', { eval_token: 'made-up' }]));
    const steps = run.stdout.split('\n').map((line) => JSON.parse(line));
    for (const { dataset_name: name, metrics } of metadata.performance_entries) {
      const scores = steps.map((step) => step.raw_scores[name][metric]);
      expect(scores).toEqual(Array(4).fill(expect.any(Number)));
      const losses = steps.map((step) => step.instances[name].cv_squared_error);
      expect(losses[3]).toBe(Math.min(...losses));
      const ratio = scores[3] / Number(metrics[0].sota_score[0].value);
      if (isRegression) expect(ratio).toBeLessThan(1.5);
      else expect(ratio).toBeGreaterThan(0.9);
    }
  });
});

describe('the baseline agent on other packages', () => {
  const accept = async (): Promise<[number, object]> => [200, {}];
  const line = Array.from({ length: 20 }, (_, x) => [`r${x}`, `${x}`, '7', `${3 * x + 1}`]);
  const files = {
    'a/train.csv': toCsv([['id', 'x', 'constant', 'y'], ...line]),
    'a/test.csv': 'constant,x,id\n7,30,far\n',
  };

  test('it learns a relation that it has never seen', async () => {
    const run = await runBaseline(writeTree(scratch(), files), accept);
    const [header, [id, value]] = readTable(run.output, 'a/predictions.csv');
    expect([header, id]).toEqual([['id', 'y'], 'far']);
    expect(Number(value)).toBeCloseTo(91, 0);
  });

  test('it copes with a class that has a single row', async () => {
    const rows = line.map(([id], x) => [id, `${x}`, x === 0 ? 'rare' : x < 10 ? 'low' : 'high']);
    const tree = { 'a/train.csv': toCsv([['id', 'x', 'y'], ...rows]), 'a/test.csv': 'id,x\np,5\nq,17\n' };
    const run = await runBaseline(writeTree(scratch(), tree), accept);
    expect(run.exitCode).toBe(0);
    expect(readText(run.output, 'a/predictions.csv')).toBe('id,y\np,low\nq,high\n');
  });

  test.each([
    ['no instance', {}, /holds no instance folder/],
    ['no table', { 'a/cells.h5ad': '' }, /train\.csv does not exist/],
    ['no target', { ...files, 'a/test.csv': files['a/train.csv'] }, /exactly one column that test\.csv lacks/],
    ['a text feature', { ...files, 'a/test.csv': 'id,x,constant\nt,CCO,7\n' }, /column x holds 'CCO'/],
  ])('it explains a package with %s and submits nothing', async (_, tree, reason) => {
    const run = await runBaseline(writeTree(scratch(), tree), accept);
    expect(run).toMatchObject({ exitCode: 1, requests: [], stderr: expect.stringMatching(reason) });
    expect(run.stderr).not.toContain('Traceback');
  });

  test('it stops with the reason when a submission is refused', async () => {
    const run = await runBaseline(writeTree(scratch(), files), async () => [403, { error: 'Time is up.' }]);
    expect(run).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/answered 403: .*Time is up/) });
    expect(run.requests).toHaveLength(1);
  });
});
