/** For a command that only watches. Aborts on Ctrl-C or SIGTERM, and when nobody reads its output any more. */
export function readerGone(): AbortSignal {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  process.once('SIGINT', abort).once('SIGTERM', abort).stdout.once('error', abort);
  return controller.signal;
}
