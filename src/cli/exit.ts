export const EXIT = { ok: 0, incomplete: 1, usage: 2, interrupted: 130 } as const;

/** The first Ctrl-C or SIGTERM aborts the signal, and the second ends the process. A lost terminal does neither. */
export function watchInterrupts(onFirst: () => void): AbortSignal {
  const interrupt = new AbortController();
  let firstAt = 0;
  const handle = (): void => {
    if (!interrupt.signal.aborted) {
      firstAt = performance.now();
      onFirst();
      interrupt.abort();
      // npm and npx pass on a Ctrl-C that we have had from the terminal already.
    } else if (performance.now() - firstAt > 100) process.exit(EXIT.interrupted);
  };
  process
    .on('SIGINT', handle)
    .on('SIGTERM', handle)
    .on('SIGHUP', () => undefined);
  return interrupt.signal;
}
