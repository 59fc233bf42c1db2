import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';

export interface HubOptions {
  datasetId?: string;
  /** Task id to package folder. The files are read at once. */
  packages: Record<string, string>;
  /** Makes the dataset private. */
  token?: string;
  pageSize?: number;
  /** Further datasets, each of one commit: by id, the content of each path. */
  others?: Record<string, Record<string, Buffer>>;
  /** Datasets whose files only this token may fetch. Anybody may list them. */
  gated?: { datasets: string[]; token: string };
}

export interface HubRequest {
  /** `storage` is the second origin, to which large files are redirected. */
  server: 'hub' | 'storage';
  kind: 'revision' | 'tree' | 'file';
  /** The path in the repository, or the revision's name. */
  path: string;
  range?: string;
  authorization?: string;
}

/** Applies to requests with this server and kind, whose path contains `path`. Those left out match all. */
export interface HubFault extends Partial<Pick<HubRequest, 'server' | 'kind' | 'path'>> {
  /** 1 by default. */
  times?: number;
  /** Answer with this status, these headers and this body instead. */
  status?: number;
  headers?: Record<string, string>;
  body?: string;
  /** These spoil a file's content, so they never match a redirect. */
  cutAfter?: number;
  stallAfter?: number;
  corrupt?: boolean;
  ignoreRange?: boolean;
}

type Files = Map<string, Buffer>;

const hex = (algorithm: string, ...parts: (string | Buffer)[]): string =>
  parts.reduce((hash, part) => hash.update(part), createHash(algorithm)).digest('hex');
const blobId = (content: Buffer): string => hex('sha1', `blob ${content.length}\0`, content);
const isLarge = (path: string, content: Buffer): boolean => path.endsWith('.gz') || content.length >= 10_000;

/** A Hugging Face hub on loopback with one dataset. Give `url` as HF_ENDPOINT. */
export async function startHub(options: HubOptions) {
  const { datasetId = 'FrontisAI/NatureBench', packages, token, pageSize = 1000, others = {}, gated } = options;
  const commits = new Map<string, Files>();
  const requests: HubRequest[] = [];
  const faults: HubFault[] = [];
  const holds = new Map<string, Promise<void>>();
  let head = '';

  /** Commits these packages in place of the present ones, and gives the new revision. */
  function publish(next: Record<string, string>): string {
    const files: Files = new Map([['README.md', Buffer.from('The dataset card.\n')]]);
    for (const [id, folder] of Object.entries(next)) {
      for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort()) {
        if (statSync(join(folder, name)).isFile()) files.set(`tasks/${id}/${name}`, readFileSync(join(folder, name)));
      }
    }
    head = hex('sha1', head, ...[...files].flat());
    commits.set(head, files);
    return head;
  }

  function takeFault(request: HubRequest, spoilsContent: boolean): HubFault | undefined {
    const fault = faults.find(
      ({ server = request.server, kind = request.kind, path = '', times = 1, status }) =>
        times > 0 &&
        spoilsContent === (status === undefined) &&
        server === request.server &&
        kind === request.kind &&
        request.path.includes(path),
    );
    if (fault) fault.times = (fault.times ?? 1) - 1;
    return fault;
  }

  async function answer(server: HubRequest['server'], incoming: IncomingMessage, response: ServerResponse) {
    const url = new URL(incoming.url ?? '/', origins[server]);
    const route = /^(?:\/api)?\/datasets\/(.+?)\/(revision|tree|resolve)\/([^/]+)\/?(.*)$/.exec(url.pathname);
    const refuse = (status: number, code: string) => response.writeHead(status, { 'x-error-code': code }).end('{}');
    if (!route) return response.writeHead(404).end();
    const [dataset, verb, revision, path] = route.slice(1).map(decodeURIComponent);
    const { range, authorization } = incoming.headers;
    const kind = verb === 'resolve' ? 'file' : (verb as 'revision' | 'tree');
    const request: HubRequest = { server, kind, path: path || revision, range, authorization };
    requests.push(request);

    const fault = takeFault(request, false);
    if (fault?.status) return response.writeHead(fault.status, fault.headers).end(fault.body);
    // Like the real hub, it does not tell a stranger whether a repository exists.
    if (server === 'hub' && token && authorization !== `Bearer ${token}`) return response.writeHead(401).end('{}');
    const other: Files | undefined = others[dataset] && new Map(Object.entries(others[dataset]));
    if (dataset !== datasetId && !other) return refuse(authorization ? 404 : 401, 'RepoNotFound');
    if (server === 'hub' && kind === 'file' && gated?.datasets.includes(dataset)) {
      if (authorization !== `Bearer ${gated.token}`) return refuse(authorization ? 403 : 401, 'GatedRepo');
    }
    const latest = other ? hex('sha1', ...[...other].flat()) : head;
    const sha = revision === 'main' ? latest : revision;
    const files = other ? (sha === latest ? other : undefined) : commits.get(sha);
    if (!files) return refuse(404, 'RevisionNotFound');
    if (kind === 'revision') return response.end(JSON.stringify({ id: dataset, sha }));
    if (kind === 'tree') {
      const entries = treeOf(files, path, url.searchParams.get('recursive') === 'true');
      if (entries.length === 0) return refuse(404, 'EntryNotFound');
      const start = Number(url.searchParams.get('cursor'));
      url.searchParams.set('cursor', String(start + pageSize));
      if (start + pageSize < entries.length) response.setHeader('link', `<${url}>; rel="next"`);
      return response.end(JSON.stringify(entries.slice(start, start + pageSize)));
    }
    const content = files.get(path);
    if (!content) return refuse(404, 'EntryNotFound');
    await holds.get(path.split('/')[1]);
    if (server === 'hub' && isLarge(path, content)) {
      return response.writeHead(302, { location: `${origins.storage}${url.pathname}?signature=made-up` }).end();
    }
    return sendFile(response, content, range, takeFault(request, true) ?? {});
  }

  const servers = (['hub', 'storage'] as const).map((name) =>
    createServer((incoming, response) => void answer(name, incoming, response)).listen(0, '127.0.0.1'),
  );
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const [hub, storage] = servers.map((server) => `http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  const origins = { hub, storage };

  return {
    url: hub,
    storageUrl: storage,
    datasetId,
    /** The first commit. */
    revision: publish(packages),
    requests,
    publish,
    inject: (fault: HubFault): void => void faults.push({ ...fault }),
    /** Requests for this task's files get no answer until the returned function is called. Listings still do. */
    hold(id: string): () => void {
      let release = (): void => {};
      holds.set(
        id,
        new Promise((resolve) => {
          release = resolve;
        }),
      );
      return release;
    },
    async close(): Promise<void> {
      const closed = servers.map((server) => new Promise((resolve) => server.close(resolve)));
      for (const server of servers) server.closeAllConnections();
      await Promise.all(closed);
    },
  };
}

function treeOf(files: Files, folder: string, recursive: boolean) {
  const entries = new Map<string, object>();
  for (const [path, content] of files) {
    if (folder && !path.startsWith(`${folder}/`)) continue;
    for (let end = path.indexOf('/', folder.length + 1); end > 0; end = path.indexOf('/', end + 1)) {
      const parent = path.slice(0, end);
      entries.set(parent, { type: 'directory', oid: hex('sha1', parent), size: 0, path: parent });
    }
    const size = content.length;
    const identity = isLarge(path, content)
      ? { oid: hex('sha1', 'pointer', content), lfs: { oid: hex('sha256', content), size, pointerSize: 130 } }
      : { oid: blobId(content) };
    entries.set(path, { type: 'file', size, path, ...identity });
  }
  return [...entries].flatMap(([path, entry]) => (recursive || !path.includes('/', folder.length + 1) ? [entry] : []));
}

function sendFile(response: ServerResponse, content: Buffer, range: string | undefined, fault: HubFault) {
  const start = fault.ignoreRange ? 0 : Number(/^bytes=(\d+)-$/.exec(range ?? '')?.[1] ?? 0);
  if (start > 0 && start >= content.length) return response.writeHead(416).end();
  const body = fault.corrupt ? Buffer.alloc(content.length - start, '?') : content.subarray(start);
  if (start > 0) response.setHeader('content-range', `bytes ${start}-${content.length - 1}/${content.length}`);
  response.writeHead(start > 0 ? 206 : 200, { 'content-length': body.length });
  const stop = fault.cutAfter ?? fault.stallAfter;
  if (stop === undefined || stop >= body.length) return response.end(body);
  return response.write(body.subarray(0, stop), () => fault.cutAfter !== undefined && response.socket?.end());
}
