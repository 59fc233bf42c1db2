import { CsvError, parse } from 'csv-parse/sync';
import { UsageError } from './errors.js';

export const DELIMITERS = [',', ';', '\t', '|'];

export interface Row {
  line: number;
  cells: string[];
}

export const tidyCell = (cell: string): string => cell.replace(/[\u200b\ufeff]/g, '').trim();

/** The rows of delimited text from the line at `start` on, trimmed, and without the blank ones. */
export function parseRows(path: string, lines: readonly string[], delimiter: string, start = 0): Row[] {
  const rows: Row[] = [];
  try {
    // Blank lines stand in for those above the start, so that line numbers hold.
    parse('\n'.repeat(start) + lines.slice(start).join('\n'), {
      delimiter,
      ltrim: delimiter !== '\t',
      relax_quotes: true,
      relax_column_count: true,
      on_record: (record, context) => {
        const cells = record.map(tidyCell);
        if (cells.some(Boolean)) rows.push({ line: context.lines, cells });
        return null;
      },
    });
  } catch (error) {
    if (error instanceof CsvError) throw new UsageError(`${path} is not valid CSV: ${error.message}.`);
    throw error;
  }
  return rows;
}

export function refuseExtraCells(path: string, row: Row, width: number, delimiter: string): void {
  if (!row.cells.slice(width).some(Boolean)) return;
  throw new UsageError(
    `${path}, line ${row.line}: there are more cells than the header has.`,
    `Put quotes around a cell that holds "${delimiter}".`,
  );
}
