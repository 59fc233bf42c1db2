import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { Parser, type ReadEntry } from 'tar';
import { codeOf, messageOf } from '../../support/errors.js';

const CHUNK_BYTES = 1 << 20;

/** What is wrong with an archive, as the end of a sentence that starts with its name. */
export class BadArchive extends Error {
  override readonly name = 'BadArchive';
}

/**
 * A .tar.gz as a sequence: each entry, then the chunks of its content. Nothing is read ahead of the consumer, and
 * decompression runs off the main thread, which has deadlines to keep.
 * @throws BadArchive when it is damaged.
 */
export async function* readArchive(path: string, onBytes: (count: number) => void): AsyncGenerator<ReadEntry | Buffer> {
  const source = createReadStream(path, { highWaterMark: CHUNK_BYTES });
  let counted = 0;
  // An error of either stream reaches the loop.
  for await (const piece of readTar(pipeline(source, createGunzip({ chunkSize: CHUNK_BYTES }), () => {}))) {
    yield piece;
    if (source.bytesRead > counted) onBytes(source.bytesRead - counted);
    counted = source.bytesRead;
  }
  onBytes(source.bytesRead - counted);
}

/** The same for the bytes of a tar that is not compressed, or no longer. */
export async function* readTar(plain: AsyncIterable<Buffer>): AsyncGenerator<ReadEntry | Buffer> {
  const ready: (ReadEntry | Buffer)[] = [];
  let damage: unknown;
  const parser = new Parser({ strict: true });
  parser.on('entry', (entry: ReadEntry) => {
    ready.push(entry);
    entry.on('data', (chunk: Buffer) => ready.push(chunk));
  });
  parser.on('ignoredEntry', (entry: ReadEntry) => ready.push(entry));
  parser.on('error', (error: unknown) => {
    damage ??= error;
  });
  const parsed = (): (ReadEntry | Buffer)[] => {
    if (damage) throw new BadArchive(`is damaged: ${messageOf(damage)}`);
    return ready.splice(0);
  };

  try {
    for await (const chunk of plain) {
      parser.write(chunk);
      yield* parsed();
    }
  } catch (error) {
    throw codeOf(error)?.startsWith('Z_') ? new BadArchive(`is damaged: ${messageOf(error)}`) : error;
  }
  parser.end();
  yield* parsed();
}
