import type { RunData } from '../../model.js';
import { h } from '../dom.js';
import { card } from '../parts/blocks.js';
import { type Column, table } from '../parts/table.js';

type Suite = RunData['suites'][number];
type Table = Suite['tables'][number];

/** Counts are whole numbers, so a figure with decimals is taken for a score or a percentage. */
const RATE = /^\d+\.\d+%?$/;
const INTERVAL = /^([\d.]+) to ([\d.]+)$/;

export function suiteCard({ title, tables, notes }: Suite): HTMLElement {
  const block = ({ header, rows }: Table): HTMLElement => {
    const columns = header.map((name, index) => ({
      title: name,
      numeric: index > 0,
      cell: (row: string[]) => row[index],
    }));
    return h('div', 'suite', table([...columns, barColumn({ header, rows })], rows));
  };
  return card(
    title,
    '',
    tables.map(block),
    notes.map((note) => h('p', 'note', note)),
  );
}

/** Bars for the first column of rates, if there is one, each with the interval in the next column, if that is one. */
function barColumn({ header, rows }: Table): Column<string[]> | false {
  const figuresIn = (column: number): string[] =>
    rows.map((row) => row[column] ?? '').filter((cell) => /\d/.test(cell));
  const isRate = (cell: string): boolean => RATE.test(cell) && Number.parseFloat(cell) <= 100;
  const column = header.findIndex(
    (_name, index) => index > 0 && figuresIn(index).length > 0 && figuresIn(index).every(isRate),
  );
  if (column < 0) return false;
  const isFraction =
    !header[column]?.includes('%') && figuresIn(column).every((cell) => /^(0\.\d{2,}|1\.00+)$/.test(cell));
  const percent = (text = ''): number => Number.parseFloat(text) * (isFraction ? 100 : 1);
  return {
    title: '',
    cell(row) {
      const [, low, high] = INTERVAL.exec(row[column + 1] ?? '') ?? [];
      return h(
        'div',
        'gauge',
        isRate(row[column] ?? '') && h('b', { style: `width: ${percent(row[column])}%` }),
        low && h('i', { style: `left: ${percent(low)}%; right: ${100 - percent(high)}%` }),
      );
    },
  };
}
