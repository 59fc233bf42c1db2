import type { ReadEntry } from 'tar';
import { MAX_DEPTH, MAX_PATH_BYTES } from '../../evaluation/capture.js';
import { type EvaluationLimits, Refusal } from '../../evaluation/limits.js';

const ALLOWED_TYPES = ['File', 'OldFile', 'ContiguousFile', 'Directory'];
const MAX_NAME_BYTES = 255;

/** Judges the entries of an uploaded archive by their headers, so that nothing past a limit reaches the disk. */
export class EntryCheck {
  /** The names at the top of the archive. */
  readonly tops = new Set<string>();
  private readonly folders = new Set<string>();
  private sawRoot = false;
  private count = 0;
  private bytes = 0;

  constructor(
    private readonly limits: EvaluationLimits,
    /** What the disk can take. */
    private readonly roomBytes: number,
  ) {}

  /** Throws a Refusal. */
  admit({ path, type, size }: ReadEntry): void {
    const parts = path.split('/').filter((part) => part !== '' && part !== '.');
    const refusal = (what: string): Refusal => new Refusal(400, `The archive holds ${what}: ${path.slice(0, 200)}`);
    if (path.startsWith('/') || parts.includes('..')) throw refusal('a path that leads outside the output folder');
    if (!ALLOWED_TYPES.includes(type)) throw refusal('a link or special file, where only files and folders may be');
    const tooLong =
      Buffer.byteLength(path) > MAX_PATH_BYTES || parts.some((part) => Buffer.byteLength(part) > MAX_NAME_BYTES);
    if (tooLong || path.includes('\0')) throw refusal('a name that no file can have');
    if (parts.length > MAX_DEPTH) throw new Refusal(413, `The output has folders more than ${MAX_DEPTH} deep.`);
    if (parts[0]) this.tops.add(parts[0]);

    // A folder counts whether or not it has an entry of its own, and so does an entry that repeats another.
    const known = this.folders.size;
    const depth = type === 'Directory' ? parts.length : parts.length - 1;
    for (let end = 1; end <= depth; end += 1) this.folders.add(parts.slice(0, end).join('/'));
    const added = this.folders.size - known + (type === 'Directory' ? 0 : 1);
    const isLeadingRoot = parts.length === 0 && !this.sawRoot;
    this.sawRoot ||= parts.length === 0;
    this.count += isLeadingRoot ? 0 : Math.max(1, added);
    this.bytes += size;

    const { snapshotFiles, snapshotBytes } = this.limits;
    if (this.count > snapshotFiles)
      throw new Refusal(413, `The output has more than ${snapshotFiles} files and folders.`);
    if (this.bytes > snapshotBytes) {
      throw new Refusal(413, `The output is larger than ${snapshotBytes} bytes. Keep only predictions in it.`);
    }
    if (this.bytes > this.roomBytes)
      throw new Refusal(507, 'The evaluation service has no room for so large an output.');
  }
}
