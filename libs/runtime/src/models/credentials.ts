// What in a request may be a key. A key can have any form and any name, so only what is known to be none is left out.
import { unescape } from 'node:querystring';
import { SHORTEST_SECRET } from '@threadlog/redaction';

export type Header = [name: string, value: string];

const SECRET_NAME = /auth(orization)?$|key$|token$|secret|password|cookie/i;
const HARMLESS_NAME =
  /^(accept|content-|sec-fetch-)|^(host|connection|user-agent|alt)$|(version|beta|model(-id)?)$/i;

export const soundsSecret = (name: string) => SECRET_NAME.test(name);

/** `address` is a URL, or the path and query of one. */
export function credentialsIn(address: string, headers: Header[]): string[] {
  return [...headers, ...queryOf(address)]
    .filter(([name]) => !HARMLESS_NAME.test(name))
    .flatMap(([name, value]) => {
      // A short value under an ordinary name is a count or a flag, and would be found in ordinary text.
      const shortest = soundsSecret(name) && !isCookie(name) ? 1 : SHORTEST_SECRET;
      return partsOf(name, value.trim()).filter((part) => part.length >= shortest);
    });
}

const isCookie = (name: string) => name.toLowerCase() === 'cookie';

/** Each value both as it is sent and as it is read. */
function queryOf(address: string): Header[] {
  const [, query = ''] = address.split(/\?(.*)/s);
  return query.split('&').flatMap((pair): Header[] => {
    const [name = '', value = ''] = pair.split(/=(.*)/s);
    return [
      [name, value],
      [name, unescape(value.replaceAll('+', ' '))],
    ];
  });
}

/** A server quotes the part that it has read out of a header. */
function partsOf(name: string, value: string): string[] {
  if (isCookie(name)) return value.split(/; */).map((cookie) => cookie.slice(cookie.indexOf('=') + 1));
  const [, scheme = '', credential] = /^(bearer|basic|token|key|api-?key) +(.*)/is.exec(value) ?? [];
  if (credential === undefined) return [value];
  if (scheme.toLowerCase() !== 'basic') return [credential];
  const [user = '', password] = Buffer.from(credential, 'base64').toString().split(/:(.*)/s);
  // Some services take the key as the user, with no password.
  return [credential, password || user];
}
