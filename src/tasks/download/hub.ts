import { text } from 'node:stream/consumers';
import { z } from 'zod';
import type { Env } from '../../support/env.js';
import { Fault, UsageError } from '../../support/errors.js';
import { HubHttp, type Reply } from './hub-http.js';
import { filesBelow, type RemoteFile, type TreeEntry, treePageSchema } from './listing.js';
import { refusal } from './refusals.js';
import { type RetryOptions, Setback, withRetries } from './retry.js';

export interface HubOptions {
  datasetId: string;
  /** The user did not choose the dataset, so no message asks them to check `--dataset-id`. */
  fixedId?: boolean;
  env: Env;
  /** The pause after a first failure. It doubles after each further one. */
  retryDelayMs?: number;
  /** A transfer that brings nothing for this long is broken off and resumed. */
  stallMs?: number;
}

export const commitSchema = z.string().regex(/^[0-9a-f]{40}$/);
const revisionSchema = z.object({ sha: commitSchema });

/** One dataset repository on a Hugging Face hub. */
export class Hub {
  private readonly http: HubHttp;
  private readonly datasetId: string;

  constructor(private readonly options: HubOptions) {
    this.datasetId = options.datasetId;
    if (!/^\w[\w.-]*(\/\w[\w.-]*)?$/.test(this.datasetId)) {
      throw new UsageError(
        `--dataset-id must have the form owner/name, and ${JSON.stringify(this.datasetId)} has not.`,
      );
    }
    this.http = new HubHttp(options.env, options.stallMs ?? 60_000);
  }

  /** The commit that a branch, tag or commit name stands for just now. */
  resolve(revision: string, signal?: AbortSignal): Promise<string> {
    const url = this.http.urlOf(`api/datasets/${this.datasetId}/revision/${encodeURIComponent(revision)}?expand=sha`);
    const subject = `revision ${revision}`;
    const attempt = async (): Promise<string> => {
      return (await this.readJson(await this.http.get(url, {}, signal), revisionSchema, subject)).sha;
    };
    return this.retrying(attempt, { goal: `look up ${subject} of ${this.datasetId}`, signal });
  }

  /** Every file below a folder, which is '' for the whole repository. Empty when there is no such folder. */
  async list(commit: string, folder: string, signal?: AbortSignal): Promise<RemoteFile[]> {
    const pages = new Map<string, TreeEntry[]>();
    const subject = folder || 'the files';
    let next: URL | undefined = this.http.urlOf(
      `api/datasets/${this.datasetId}/tree/${commit}${folder && `/${encodePath(folder)}`}?recursive=true`,
    );
    while (next) {
      const url: URL = next;
      if (pages.has(url.href)) throw new Fault('download', `The hub's listing of ${subject} goes round in a circle.`);
      const attempt = async (): Promise<URL | undefined> => {
        const reply = await this.http.get(url, {}, signal);
        const absent = pages.size === 0 && reply.status === 404 && isAboutEntry(reply);
        if (absent) reply.discard();
        else pages.set(url.href, await this.readJson(reply, treePageSchema, subject));
        return nextPage(reply);
      };
      next = await this.retrying(attempt, { goal: `list ${subject} of ${this.datasetId}`, signal });
    }
    return filesBelow(folder, [...pages.values()].flat());
  }

  /** One request for a file from `offset` on. The status is 200, 206, or 416 when the server rejects the offset. */
  async open(commit: string, path: string, offset: number, signal?: AbortSignal): Promise<Reply> {
    const url = this.http.urlOf(`datasets/${this.datasetId}/resolve/${commit}/${encodePath(path)}`);
    const reply = await this.http.get(url, offset > 0 ? { range: `bytes=${offset}-` } : {}, signal);
    if ([200, 206, 416].includes(reply.status)) return reply;
    reply.discard();
    throw refusal(reply, this.http, this.options, path);
  }

  retrying<T>(attempt: () => Promise<T>, options: Omit<RetryOptions, 'firstDelayMs'>): Promise<T> {
    return withRetries(attempt, { ...options, firstDelayMs: this.options.retryDelayMs ?? 1000 });
  }

  private async readJson<T>(reply: Reply, schema: z.ZodType<T>, subject: string): Promise<T> {
    if (reply.status !== 200) {
      reply.discard();
      throw refusal(reply, this.http, this.options, subject);
    }
    const body = await text(reply.body);
    try {
      return schema.parse(JSON.parse(body));
    } catch (cause) {
      throw new Setback(`${reply.url.host} does not answer as a Hugging Face hub does`, { cause });
    }
  }
}

/** A mirror may leave the error code out. */
function isAboutEntry(reply: Reply): boolean {
  return (reply.header('x-error-code') ?? 'EntryNotFound') === 'EntryNotFound';
}

function nextPage(reply: Reply): URL | undefined {
  const target = /<([^>]+)>[^,<]*;\s*rel="?next\b/.exec(reply.header('link') ?? '')?.[1];
  return target === undefined ? undefined : new URL(target, reply.url);
}

function encodePath(path: string): string {
  return path.split('/').map(encodeURIComponent).join('/');
}
