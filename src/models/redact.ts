import type { StreamFilter } from './protocols/protocol.js';

/** A shorter key is a placeholder for a local server, such as `EMPTY`. Replacing it would damage ordinary text. */
const MIN_SECRET_CHARS = 8;

export function redact(text: string, key: string): string {
  if (key.length < MIN_SECRET_CHARS) return text;
  return spellings(key).reduce((result, spelling) => result.replaceAll(spelling, '[redacted]'), text);
}

/** Holds back only an ending that could be the start of the key, so a whole event is never delayed. */
export function redactingFilter(key: string): StreamFilter {
  let held = '';
  return {
    push(piece) {
      const text = redact(held + piece, key);
      held = text.slice(text.length - overlap(text, key));
      return text.slice(0, text.length - held.length);
    },
    flush: () => held,
  };
}

function spellings(key: string): string[] {
  return [key, encodeURIComponent(key), key.replaceAll('/', '\\/')];
}

function overlap(text: string, key: string): number {
  let length = Math.min(key.length - 1, text.length);
  while (length > 0 && !key.startsWith(text.slice(-length))) length--;
  return length;
}
