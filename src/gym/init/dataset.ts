import { UsageError } from '../../support/errors.js';
import { counted } from '../../support/format.js';
import { someOf } from '../../support/problems.js';
import { isBlank, isCopy } from '../table/copies.js';
import { isNumber } from '../table/numbers.js';
import { type Column, columnNamed, firstOddCell, type Table, type Tell } from '../table/table.js';
import { tally } from '../table/twins.js';
import type { InitOptions } from './options.js';

/** The rows and columns of a table that make a task. */
export interface Dataset {
  features: Column[];
  target: Column;
  group?: Column;
  /** Empty for a regression. */
  labels: string[];
  positive?: string;
}

const MIN_ROWS = 10;
const IDENTIFIER = /^(|id|index|idx|no\.?|nr\.?|#|row|row[ _.]?(id|names?|number)|unnamed: \d+|.*[ _.]id)$/i;

export function datasetOf(table: Table, options: InitOptions, tell: Tell): Dataset {
  const target = columnNamed(table, options.target, '--target');
  const group = options.group ? columnNamed(table, options.group, '--group') : undefined;
  const dropped = options.drop
    .flatMap((typed) =>
      table.columns.some(({ name }) => name === typed) ? [typed] : typed.split(',').map((part) => part.trim()),
    )
    .map((typed) => columnNamed(table, typed, '--drop'));
  if (group === target || dropped.includes(target)) {
    throw new UsageError(
      `${target.name} is the target.`,
      `Name another column in ${group === target ? '--group' : '--drop'}.`,
    );
  }
  if (target.name === 'id')
    throw new UsageError('The target cannot be named id, as the row ids are.', 'Rename the column.');
  const isRegression = options.metric.predict === 'number';
  if (isRegression && !target.numeric && firstOddCell(target.cells) >= 0) throw notNumeric(table, target, options);

  const known = target.cells.map((cell) => !isBlank(cell));
  const unknown = table.lines.filter((_line, at) => !known[at]).map(String);
  if (unknown.length > 0)
    tell(`Left out ${counted(unknown.length, 'row')} with no ${target.name}: line ${someOf(unknown)}.`);
  const keep = (column: Column): Column => ({ ...column, cells: column.cells.filter((_cell, at) => known[at]) });
  const lines = table.lines.filter((_line, at) => known[at]);
  const answers = keep(target);
  if (lines.length < MIN_ROWS) {
    throw new UsageError(
      `${table.origin} has ${counted(lines.length, 'row')} with a ${target.name}.`,
      `A task needs ${MIN_ROWS} or more.`,
    );
  }
  if (new Set(answers.cells).size < 2)
    throw new UsageError(`${target.name} is the same in every row, so there is nothing to predict.`);
  const groups = group && keep(group);
  const at = (column: Column, cell: string): string => `${table.origin}, line ${lines[column.cells.indexOf(cell)]}`;
  if (groups?.cells.includes(''))
    throw new UsageError(`${at(groups, '')}: ${groups.name} is empty.`, 'Give every row a group.');
  if (options.metric.key === 'mape' && answers.cells.includes('0')) {
    throw new UsageError(`${at(answers, '0')}: ${target.name} is 0, for which MAPE has no value.`, 'Use --metric mae.');
  }

  const candidates = table.columns.filter((column) => column !== target && !dropped.includes(column)).map(keep);
  const features = candidates.flatMap((column, order) => asFeature(column, order, answers, tell) ?? []);
  if (features.length === 0) throw new UsageError(`${table.origin} has no column left to predict ${target.name} from.`);
  const labels = isRegression ? [] : labelsOf(answers, options, tell);
  return { features, target: answers, group: groups, labels, positive: positiveOf(labels, options) };
}

function notNumeric(table: Table, target: Column, { metric }: InitOptions): UsageError {
  const at = firstOddCell(target.cells);
  return new UsageError(
    `${table.origin}, line ${table.lines[at] ?? 1}: ${target.name} is "${target.cells[at] ?? ''}", and ${metric.name} needs ${isNumber(target.cells[at] ?? '') ? 'one unit throughout' : 'a number'}.`,
    target.cells.some(isNumber)
      ? 'Correct the cell, or empty it to leave the row out.'
      : 'For classes, use a metric such as accuracy.',
  );
}

/** Undefined for a column that would give the answers away. */
function asFeature(column: Column, order: number, target: Column, tell: Tell): Column | undefined {
  const { name, cells } = column;
  if (IDENTIFIER.test(name.replace(/([a-z])(ID|Id)$/, '$1 id')) && new Set(cells).size === cells.length) {
    tell(
      `Dropped ${name || 'the column with no name'}: it names each row, and the order of rows can betray the target.`,
    );
    return undefined;
  }
  if (isCopy(cells, target.cells)) {
    tell(`Dropped ${name || 'the column with no name'}: it is ${target.name} in another form.`);
    return undefined;
  }
  if (name && name !== 'id') return column;
  const renamed = name ? 'source_id' : `column_${order + 1}`;
  tell(`${name || 'A column with no name'} is now ${renamed}.${name && ' If it names subjects, use --group id.'}`);
  return { ...column, name: renamed };
}

function labelsOf(target: Column, { metric }: InitOptions, tell: Tell): string[] {
  const counts = tally(target.cells);
  const labels = [...counts.keys()].sort(target.numeric ? (a, b) => Number(a) - Number(b) : undefined);
  if (labels.length > target.cells.length / 2 || labels.length > 1000) {
    throw new UsageError(
      `${target.name} has ${labels.length} different values in ${target.cells.length} rows, and ${metric.name} needs classes.`,
      target.numeric ? 'For a quantity, use a metric such as rmse.' : 'Check --target.',
    );
  }
  const alike = labels.filter((label) =>
    labels.some((other) => other !== label && other.toLowerCase() === label.toLowerCase()),
  );
  if (alike.length > 0) tell(`These count as different classes, though only their case differs: ${someOf(alike, 6)}.`);
  const single = labels.filter((label) => counts.get(label) === 1);
  if (single.length > 0) tell(`These classes have one row, which may be a slip: ${someOf(single)}.`);
  return labels;
}

function positiveOf(labels: readonly string[], { metric, positive }: InitOptions): string | undefined {
  if (!metric.ofPositive) {
    if (positive) throw new UsageError(`${metric.name} has no positive class.`, 'Leave out --positive.');
    return undefined;
  }
  if (positive && !labels.includes(positive)) {
    throw new UsageError(`--positive: there is no class ${positive}.`, `There are ${someOf(labels, 20)}.`);
  }
  if (positive || labels.length > 2) return positive;
  if (/^(0 1|-1 1|false true|no yes|negative positive)$/i.test(labels.join(' '))) return labels[1];
  throw new UsageError(
    `${metric.name} is the score of one class, which could be ${labels.join(' or ')}.`,
    'Name it with --positive.',
  );
}
