import { once } from 'es-toolkit/function';
import type { RequestInit as UndiciRequestInit } from 'undici';
import { setting, SettingError } from '@threadlog/settings';
import { lazy } from './lazy';

/** As curl reads it: the lower-case name wins, and a proxy with no scheme speaks HTTP. */
function proxyOf(name: string): string {
  const given = setting(process.env, name.toLowerCase()) ?? setting(process.env, name);
  if (given === undefined) return '';
  const url = given.includes('://') ? given : `http://${given}`;
  if (URL.canParse(url)) return url;
  throw new SettingError(`${name} is not a URL. Set it to one such as http://proxy.example:3128.`);
}

/** The connections to models and MCP servers. They honour HTTP_PROXY, HTTPS_PROXY and NO_PROXY. */
export const httpDispatcher = once(() => {
  const { Agent, EnvHttpProxyAgent } = lazy('undici');
  const [httpProxy, httpsProxy] = [proxyOf('HTTP_PROXY'), proxyOf('HTTPS_PROXY')];
  // The other would parse the URL and read NO_PROXY for each request, to no purpose.
  if (!httpProxy && !httpsProxy) return new Agent();
  // Proxies commonly allow a tunnel only to port 443, so plain HTTP is sent as it is.
  return new EnvHttpProxyAgent({ httpProxy, httpsProxy, proxyTunnel: false });
});

/** Node's own `fetch` may be of another version than the dispatcher, and then refuses it. */
export async function fetchThroughProxy(url: string | URL, init?: RequestInit): Promise<Response> {
  const options = { ...(init as UndiciRequestInit), dispatcher: httpDispatcher() };
  return await lazy('undici').fetch(url, options);
}
