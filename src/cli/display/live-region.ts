import stringWidth from 'string-width';

const ERASE_LINE = '\x1b[2K';
/** From the second column, since tmux takes an erasure from the screen's corner as a wish to keep it in the history. */
const ERASE_FROM_HERE = `\r${ERASE_LINE}\x1b[C\x1b[J\r`;
const HOME = '\x1b[H';
/** With no wrapping, a frame takes as many rows as it has lines even if the window has just shrunk. */
const [BEGIN, END] = ['\x1b[?2026h\x1b[?7l', '\x1b[?7h\x1b[?2026l'];
const LINES_KEPT = 100;

/**
 * Lines at the end of a terminal that are drawn over and over, below those that are printed for good. The cursor rests
 * on a blank line between the two, so all that is below it is ours, however the terminal has wrapped it.
 */
export class LiveRegion {
  private shown: readonly string[] = [];
  private printed: string[] = [];
  private overflowed = false;

  constructor(private readonly stream: NodeJS.WriteStream) {}

  /** The room for `draw`. */
  get size(): { width: number; height: number } {
    return { width: (this.stream.columns || 80) - 1, height: (this.stream.rows || 24) - 1 };
  }

  /** The next `draw` goes below it. */
  print(line: string): void {
    this.clear();
    this.printed = [...this.printed.slice(1 - LINES_KEPT), line];
    this.stream.write(`${line}\n`);
  }

  draw(lines: readonly string[]): void {
    if (lines.length === 0 || lines.join('\n') === this.shown.join('\n')) return;
    this.shown = lines;
    const frame = lines.map((line) => `\r\n${ERASE_LINE}${line}`).join('');
    this.stream.write(`${BEGIN}\r${ERASE_LINE}${frame}\x1b[J\x1b[${lines.length}A\r${END}`);
  }

  readonly clear = (): void => {
    if (this.shown.length > 0) this.stream.write(ERASE_FROM_HERE);
    this.shown = [];
  };

  /**
   * Draws these lines after a change of size. A frame that no longer fitted may have been pushed off the top, from where
   * a later change brings it back above the cursor. So from then on the whole screen is written anew.
   */
  resized(lines: readonly string[]): void {
    const { width, height } = this.size;
    this.overflowed ||= this.shown.length > height || this.shown.some((line) => stringWidth(line) > width + 1);
    this.clear();
    if (this.overflowed) {
      const above = this.printed.slice(Math.max(0, this.printed.length - (height - lines.length)));
      this.stream.write(HOME + ERASE_FROM_HERE + above.map((line) => `${line}\n`).join(''));
    }
    this.draw(lines);
  }
}
