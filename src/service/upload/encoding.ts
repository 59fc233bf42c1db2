import type { IncomingMessage } from 'node:http';
import { finished } from 'node:stream';

const TAR_HEADER_BYTES = 512;

export function isGzip(head: Buffer): boolean {
  return head[0] === 0x1f && head[1] === 0x8b;
}

/** Told by the first bytes, since clients label bodies carelessly: JSON has no NUL, and a tar header has many. */
export async function encodingOf(request: IncomingMessage): Promise<'json' | 'tar' | 'gzip'> {
  const head = await peek(request);
  if (isGzip(head)) return 'gzip';
  return head.includes(0) ? 'tar' : 'json';
}

/** The start of the body, which stays unread. */
function peek(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const look = (): void => {
      const head: Buffer | null = request.read(TAR_HEADER_BYTES);
      if (!head) return;
      stopWatching();
      request.off('readable', look).unshift(head);
      resolve(head);
    };
    const stopWatching = finished(request, (error) => (error ? reject(error) : resolve(Buffer.alloc(0))));
    request.on('readable', look);
  });
}
