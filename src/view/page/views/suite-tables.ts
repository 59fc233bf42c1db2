import * as Plot from '@observablehq/plot';
import type { RunData } from '../../model.js';
import { type Child, h } from '../dom.js';
import { card } from '../parts/blocks.js';
import { chart, labelRoom } from '../parts/chart.js';
import { table } from '../parts/table.js';

type Suite = RunData['suites'][number];
type Table = Suite['tables'][number];

const MOST_BARS = 30;
const RATE = /^(\d+(?:\.\d+)?%|0\.\d+|1\.0+)(?: |$)/;

export function suiteCard({ title, tables, notes }: Suite): HTMLElement {
  const block = ({ header, rows }: Table): HTMLElement => {
    const columns = header.map((name, index) => ({
      title: name,
      numeric: index > 0,
      cell: (row: string[]) => row[index],
    }));
    return h('div', 'suite', table(columns, rows), barsOf({ header, rows }));
  };
  return card(
    title,
    '',
    tables.map(block),
    notes.map((note) => h('p', 'note', note)),
  );
}

/** Of the first column that holds percentages or scores from 0 to 1, if there is one. Counts get no chart. */
function barsOf({ header, rows }: Table): Child {
  const isRate = (column: number): boolean => {
    const cells = rows.map((row) => row[column] ?? '').filter((cell) => /\d/.test(cell));
    return (
      cells.length > 1 &&
      cells.every((cell) => RATE.test(cell)) &&
      new Set(cells.map((cell) => cell.includes('%'))).size === 1
    );
  };
  const column = header.findIndex((_name, index) => index > 0 && isRate(index));
  if (column < 0 || rows.length > MOST_BARS) return undefined;
  const bars = rows.map((row, place) => {
    const text = RATE.exec(row[column] ?? '')?.[1] ?? '';
    return { place, text, share: Number.parseFloat(text) / (text.endsWith('%') ? 100 : 1) };
  });
  const labels = rows.map(([label = '']) => label.trim());
  return chart(header[column] ?? '', rows.length * 33 + 33, (width) => {
    const { marginLeft, cut } = labelRoom(labels, width);
    return {
      marginLeft,
      marginRight: 56,
      marginTop: 33,
      marginBottom: 0,
      x: { domain: [0, 1], axis: null, clamp: true },
      y: {
        type: 'band',
        label: null,
        tickSize: 0,
        padding: 0.45,
        tickFormat: (place: number) => cut(labels[place] ?? ''),
      },
      marks: [
        Plot.barX(bars, { x1: 0, x2: 1, y: 'place', fill: 'var(--line)', fillOpacity: 0.5, rx: 3 }),
        Plot.barX(bars, { x: 'share', y: 'place', fill: 'var(--surpassed)', rx: 3 }),
        Plot.text(bars, { x: () => 1, y: 'place', text: 'text', dx: 8, textAnchor: 'start', fill: 'var(--text)' }),
        Plot.text([header[column]], { frameAnchor: 'top-left', dy: -22 }),
      ],
    };
  });
}
