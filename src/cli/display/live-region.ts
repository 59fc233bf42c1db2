const ERASE_BELOW = '\x1b[J';
const ERASE_LINE = '\x1b[2K';
/** With no wrapping, a frame takes as many rows as it has lines even if the window has just shrunk. */
const [BEGIN, END] = ['\x1b[?2026h\x1b[?7l', '\x1b[?7h\x1b[?2026l'];

/**
 * Lines at the end of a terminal that are drawn over and over. The cursor rests on a blank line above them. A terminal
 * that is resized wraps them anew, so a count of rows would go wrong, but all that is below the cursor is still ours.
 */
export class LiveRegion {
  private shown = '';

  constructor(private readonly stream: NodeJS.WriteStream) {}

  /** The room for `draw`. */
  get size(): { width: number; height: number } {
    return { width: (this.stream.columns || 80) - 1, height: (this.stream.rows || 24) - 1 };
  }

  draw(lines: readonly string[]): void {
    const frame = lines.map((line) => `\r\n${ERASE_LINE}${line}`).join('');
    if (frame === this.shown || lines.length === 0) return;
    this.shown = frame;
    this.stream.write(`${BEGIN}\r${ERASE_LINE}${frame}${ERASE_BELOW}\x1b[${lines.length}A\r${END}`);
  }

  readonly clear = (): void => {
    if (this.shown) this.stream.write(`\r${ERASE_BELOW}`);
    this.shown = '';
  };
}
