import { tryJson } from '../../support/lines.js';

/** Parses JSON as Python does, which allows NaN and the infinities. They become null. Undefined if it is not JSON. */
export function tryPythonJson(text: string): unknown {
  const strict = tryJson(text);
  if (strict !== undefined) return strict;
  return tryJson(
    text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?Infinity|NaN/g, (found) => (found[0] === '"' ? found : ' null ')),
  );
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}
