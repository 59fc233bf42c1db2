import { readFile } from 'node:fs/promises';
import { codeOf, messageOf, UsageError } from './errors.js';

/** Reads a file that a person wrote, however their editor saved it: UTF-8, UTF-16 or Windows-1252, any line ends. */
export async function readUserText(path: string): Promise<string> {
  try {
    return decode(await readFile(path)).replace(/\r\n?/g, '\n');
  } catch (error) {
    if (codeOf(error) === 'ENOENT') throw new UsageError(`${path} does not exist.`);
    if (codeOf(error) === 'EISDIR') throw new UsageError(`${path} is a folder, and a file was expected.`);
    throw new UsageError(`${path} cannot be read: ${messageOf(error)}.`);
  }
}

function decode(bytes: Buffer): string {
  if ((bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] && bytes[1] === 0)) {
    return new TextDecoder('utf-16le').decode(bytes);
  }
  if ((bytes[0] === 0xfe && bytes[1] === 0xff) || (bytes[0] === 0 && bytes[1])) {
    return new TextDecoder('utf-16be').decode(bytes);
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    // Node 20 decodes windows-1252 as Latin-1, which loses the dashes that ranges are written with.
    return bytes.toString('latin1').replaceAll('\x96', '–').replaceAll('\x97', '—');
  }
}
