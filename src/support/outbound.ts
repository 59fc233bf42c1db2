import type { Dispatcher } from 'undici';
import { type Env, firstSet } from './env.js';
import { loadLate } from './late.js';

export interface Outbound {
  request(options: Dispatcher.RequestOptions): Promise<Dispatcher.ResponseData>;
  destroy(): Promise<void>;
}

export function addressOf({ origin, pathname, search }: URL): { origin: string; path: string } {
  return { origin, path: pathname + search };
}

/** Connections to the outside, through `proxy` if given, else through the proxy that the host's variables name. */
export function outboundDispatcher(env: Env, proxy?: string): Outbound {
  const fallback = firstSet(env, 'all_proxy', 'ALL_PROXY');
  const httpProxy = proxy ?? firstSet(env, 'http_proxy', 'HTTP_PROXY') ?? fallback;
  const httpsProxy = proxy ?? firstSet(env, 'https_proxy', 'HTTPS_PROXY') ?? httpProxy;
  let agent: Dispatcher | undefined;
  // Empty strings keep undici from reading process.env itself.
  const connect = (): Dispatcher =>
    (agent ??= new (loadLate<typeof import('undici')>('undici').EnvHttpProxyAgent)({
      httpProxy: httpProxy ?? '',
      httpsProxy: httpsProxy ?? '',
      noProxy: proxy ? '' : (firstSet(env, 'no_proxy', 'NO_PROXY') ?? ''),
    }));
  if (httpsProxy) connect(); // A faulty address is to throw now.
  return { request: async (options) => connect().request(options), destroy: async () => agent?.destroy() };
}
