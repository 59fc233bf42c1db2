import { stripVTControlCharacters } from 'node:util';
import stringWidth from 'string-width';
import { inert } from './text.js';

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
export type Tone = keyof typeof CODES;
export type Paint = (tone: Tone | undefined, text: string) => string;

export const UNPAINTED: Paint = (_tone, text) => text;

export function isTerminal(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && process.env.TERM !== 'dumb';
}

export function paintFor(stream: NodeJS.WriteStream): Paint {
  if (!isTerminal(stream) || process.env.NO_COLOR) return UNPAINTED;
  return (tone, text) => (tone && text ? `\x1b[${CODES[tone]}m${text}\x1b[0m` : text);
}

/** A line of an agent's text without its colours, and with no control character left that could do anything. */
export function plainLine(text: string): string {
  return inert(stripVTControlCharacters(text).replaceAll('\t', '    '));
}

/** Cuts text that is wider than so many cells of a terminal, in which a character may take two, or none. */
export function cut(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  let [kept, used] = ['', 2];
  for (const { segment } of new Intl.Segmenter().segment(text)) {
    used += stringWidth(segment);
    if (used > width) break;
    kept += segment;
  }
  return kept + '.'.repeat(Math.max(0, Math.min(2, width)));
}

/** Exactly that wide. */
export function exactly(text: string, width: number, right = false): string {
  const kept = cut(text, width);
  const room = ' '.repeat(Math.max(0, width - stringWidth(kept)));
  return right ? room + kept : kept + room;
}
