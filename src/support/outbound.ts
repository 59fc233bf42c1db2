import { type Dispatcher, EnvHttpProxyAgent } from 'undici';
import { type Env, firstSet } from './env.js';

/** Connections to the outside, through `proxy` if given, else through the proxy that the host's variables name. */
export function outboundDispatcher(env: Env, proxy?: string): Dispatcher {
  const fallback = firstSet(env, 'all_proxy', 'ALL_PROXY');
  const httpProxy = proxy ?? firstSet(env, 'http_proxy', 'HTTP_PROXY') ?? fallback;
  const httpsProxy = proxy ?? firstSet(env, 'https_proxy', 'HTTPS_PROXY') ?? httpProxy;
  // Empty strings keep undici from reading process.env itself.
  return new EnvHttpProxyAgent({
    httpProxy: httpProxy ?? '',
    httpsProxy: httpsProxy ?? '',
    noProxy: proxy ? '' : (firstSet(env, 'no_proxy', 'NO_PROXY') ?? ''),
  });
}
