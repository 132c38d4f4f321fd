import { FLAVOURS } from './chat';

const API_PATHS = {
  anthropic: /\/messages$/,
  openai: /\/responses$/,
  google: /:(streamGenerateContent|generateContent)$/,
  chat: /\/chat\/completions$/,
};

/** Says which API, and which flavour of Chat Completions, an HTTP request is meant for. */
export function modelRequest({ url, headers }, body) {
  const { pathname, hostname } = new URL(url, `http://${headers.host}`);
  const api = Object.keys(API_PATHS).find((name) => API_PATHS[name].test(pathname));
  const flavour = api === 'chat' ? flavourOf(pathname, hostname) : undefined;
  return { api, flavour, url, headers, body };
}

function flavourOf(pathname, hostname) {
  const names = Object.keys(FLAVOURS);
  const byPath = names.find((name) => pathname.startsWith(`/${name}/`));
  const byHost = names.find((name) => FLAVOURS[name].hosts.includes(hostname));
  // Groq's real address is api.groq.com/openai/v1, which must not pass for OpenAI.
  if (byHost === 'groq' && byPath === 'openai') return byHost;
  return byPath ?? byHost ?? 'generic';
}

export const wantsStream = ({ api, url, body }) =>
  api === 'google' ? url.includes(':streamGenerateContent') : body.stream === true;
