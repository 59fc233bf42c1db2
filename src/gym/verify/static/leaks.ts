import { join } from 'node:path';
import { counted } from '../../../support/format.js';
import { sha256OfFile } from '../../../support/hash.js';
import { someOf } from '../../../support/problems.js';
import { chanceOfTwins, equalPairs, isBeyondChance, isRenaming } from '../../table/twins.js';
import { answersOf, type TableAnswers, testTable, visibleTables } from '../answers.js';
import type { Checks, Say } from '../ledger.js';
import { below, type Subject, TRUTH } from '../subject.js';
import type { Sheet } from '../tables.js';

/** Numbers compare by value, so that 1.0 is 1. */
const cellsOf = (sheet: Sheet, name: string): string[] =>
  (sheet.columns.get(name) ?? []).map((cell) =>
    cell && cell.length < 25 && Number.isFinite(Number(cell)) && /[.e]/i.test(cell) ? String(Number(cell)) : cell,
  );

async function copies(subject: Subject, answerFiles: ReadonlySet<string>, say: Say): Promise<void> {
  const { files, folder } = subject;
  const hidden = below(files.keys(), TRUTH).filter((file) => files.get(file) && !file.endsWith('.py'));
  const visible = below(files.keys(), 'problem');
  const sizesOf = (paths: string[]): Set<number | undefined> => new Set(paths.map((file) => files.get(file)));
  const [hiddenSizes, visibleSizes] = [sizesOf(hidden), sizesOf(visible)];
  const byHash = new Map<string, string>();
  for (const file of hidden)
    if (visibleSizes.has(files.get(file))) byHash.set(await sha256OfFile(join(folder, file)), file);
  for (const file of visible.filter((each) => hiddenSizes.has(files.get(each)))) {
    const original = byHash.get(await sha256OfFile(join(folder, file)));
    if (!original) continue;
    if (answerFiles.has(original)) say.fail(file, `It is a copy of ${original}.`, 'Remove it.');
    else
      say.warn(
        file,
        `It is a copy of ${original}.`,
        'Remove it, unless it is an input or an oracle that both sides need.',
      );
  }
}

/** Rows are paired by id where the table has the ids, and else by their order. */
function answerColumns({ sheet, id, targets }: TableAnswers, visible: Sheet, say: Say): void {
  const rowOf = new Map(sheet.columns.get(id ?? '')?.map((key, row) => [key, row]));
  const ids = id ? visible.columns.get(id) : undefined;
  const byId = (ids ?? []).flatMap((key, at) => (rowOf.has(key) ? [{ at, row: rowOf.get(key) ?? 0 }] : []));
  const pairs =
    byId.length > 0 || visible.lines.length !== sheet.lines.length
      ? byId
      : visible.lines.map((_line, at) => ({ at, row: at }));
  if (!pairs[0]) return;
  for (const target of targets) {
    const all = cellsOf(sheet, target);
    const truth = pairs.map(({ row }) => all[row] ?? '');
    const unlikely = chanceOfTwins([all]) ** pairs.length < 1e-4;
    for (const name of visible.header.filter((each) => each !== id)) {
      const column = cellsOf(visible, name);
      const cells = pairs.map(({ at }) => column[at] ?? '');
      const equal = cells.every((cell, at) => cell === truth[at]);
      if (!(equal && name === target && byId.length > 0) && !(unlikely && (equal || isRenaming(cells, truth))))
        continue;
      const place = { file: visible.file, line: visible.lines[pairs[0].at] ?? 1 };
      say.fail(
        place,
        `The column ${name} gives the hidden ${target} of ${counted(pairs.length, 'test row')}.`,
        'Remove that column, or those rows.',
      );
    }
  }
}

function sortedAnswers({ sheet, id, targets }: TableAnswers, test: Sheet, say: Say): void {
  const rowOf = new Map(sheet.columns.get(id ?? '')?.map((key, row) => [key, row]));
  const order = test.columns.get(id ?? '')?.map((key) => rowOf.get(key) ?? 0) ?? [...sheet.lines.keys()];
  for (const target of targets) {
    const cells = cellsOf(sheet, target);
    const values = order.map((row) => cells[row] ?? '');
    const runs = values.filter((value, at) => value !== values[at - 1]).length;
    const expected = values.length * (1 - chanceOfTwins([values]));
    const steps = new Set(values.slice(1).map((value, at) => Math.sign(Number(value) - Number(values[at]))));
    const monotone = !steps.has(Number.NaN) && !(steps.has(1) && steps.has(-1));
    if (expected >= 10 && (monotone || (runs === new Set(values).size && runs * 3 < expected))) {
      say.warn(
        { file: test.file, line: 2 },
        `The test rows are sorted by the hidden ${target}.`,
        'Shuffle them, and give them new ids.',
      );
    }
  }
}

function repeatedRows({ id, targets }: TableAnswers, test: Sheet, train: Sheet, say: Say): void {
  const features = test.header.filter(
    (name) => name && name !== id && !targets.includes(name) && train.columns.has(name),
  );
  if (features.length === 0) return;
  const [trainKeys = [], testKeys = []] = [train, test].map((sheet) => {
    const columns = features.map((name) => cellsOf(sheet, name));
    return sheet.lines.map((_line, row) => columns.map((cells) => cells[row]).join('\0'));
  });
  const lineOf = new Map(trainKeys.map((key, row) => [key, train.lines[row]]));
  const repeated = testKeys.flatMap((key, row) =>
    lineOf.has(key) ? [{ line: test.lines[row] ?? 1, twin: lineOf.get(key) }] : [],
  );
  const chance = chanceOfTwins(features.map((name) => [...cellsOf(train, name), ...cellsOf(test, name)]));
  if (!repeated[0] || !isBeyondChance(repeated.length, chance * trainKeys.length * testKeys.length)) return;
  // Where the training rows repeat each other as often, it may be the nature of the data.
  const natural = repeated.length <= (3 * 2 * equalPairs(trainKeys) * testKeys.length) / trainKeys.length;
  say[natural ? 'warn' : 'fail'](
    { file: test.file, line: repeated[0].line },
    `${repeated.length} of the ${testKeys.length} test rows are in ${train.file} with their answers. This one is its line ${repeated[0].twin}.`,
    'Keep equal rows on one side of the split.',
  );
}

/** Whether a solver could read the answers instead of predicting them. */
export const LEAKS: Checks<Subject> = {
  X1: async (subject, say) => {
    const answerFiles = new Set<string>();
    for (const instance of subject.instances) {
      const answers = await answersOf(subject, instance);
      if (answers) answerFiles.add(answers.file);
      if (answers?.kind !== 'table') {
        say.skip(`the answers of ${instance} are not a table, so only whole copies were looked for`);
        continue;
      }
      const { sheets, unread } = await visibleTables(subject, instance);
      if (unread.length > 0) say.skip(`too large or not readable: ${someOf(unread)}`);
      for (const sheet of sheets) answerColumns(answers, sheet, say);
      const test = testTable(answers, sheets);
      if (test) sortedAnswers(answers, test, say);
    }
    await copies(subject, answerFiles, say);
  },
  X2: async (subject, say) => {
    for (const instance of subject.instances) {
      const answers = await answersOf(subject, instance);
      const { sheets, unread } = await visibleTables(subject, instance);
      const test = answers?.kind === 'table' ? testTable(answers, sheets) : undefined;
      if (unread.length > 0) say.skip(`too large or not readable: ${someOf(unread)}`);
      if (!test || answers?.kind !== 'table') {
        say.skip(`${instance} has no table of test rows`);
        continue;
      }
      const labelled = sheets.filter(
        (sheet) => sheet !== test && answers.targets.some((name) => sheet.columns.has(name)),
      );
      if (labelled.length === 0)
        say.skip(`${instance} has no table of training rows with ${answers.targets.join(', ')}`);
      for (const train of labelled) repeatedRows(answers, test, train, say);
    }
  },
};
