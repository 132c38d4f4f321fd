import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { unescape } from 'node:querystring';
import type { ConnectionOptions } from 'node:tls';
import type { ClientConfig } from 'pg';
import { SettingError } from '@threadlog/service/environment';

export type Route = Pick<ClientConfig, 'connectionString' | 'ssl'>;

const MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];
const TLS_PARAMETER = /^(ssl|sslmode|sslrootcert|sslcert|sslkey|uselibpqcompat)=/;

/**
 * The ways to connect that a URL's `sslmode` allows, in the order in which `psql` tries them.
 * `pg` reads every mode but `disable` as `verify-full`, so the TLS parameters are taken out of the URL.
 */
export function routesOf(url: string): [Route, ...Route[]] {
  const [base = '', query = ''] = url.split(/\?(.*)/s);
  const pairs = query.split('&');
  const given = (name: string) => {
    const pair = pairs.findLast((other) => other.startsWith(`${name}=`));
    return (
      (pair ? unescape(pair.slice(name.length + 1)) : process.env[`PG${name.toUpperCase()}`]) || undefined
    );
  };
  const rootCert = given('sslrootcert');
  // `ssl=true` is how `pg` itself is asked for TLS, with every check.
  const usualMode = pairs.some((pair) => pair.startsWith('ssl=')) ? '' : 'prefer';
  const mode = rootCert === 'system' ? 'verify-full' : (given('sslmode') ?? usualMode);
  if (!MODES.includes(mode)) return [{ connectionString: url }];

  const connectionString = `${base}?${pairs.filter((pair) => !TLS_PARAMETER.test(pair)).join('&')}`;
  const plain = { connectionString, ssl: false };
  if (mode === 'disable') return [plain];
  const ssl: ConnectionOptions = {
    ...verification(mode, readPem('sslrootcert', rootCertPath(rootCert))),
    cert: readPem('sslcert', given('sslcert')),
    key: readPem('sslkey', given('sslkey')),
  };
  const encrypted = { connectionString, ssl };
  if (mode === 'allow') return [plain, encrypted];
  return mode === 'prefer' ? [encrypted, plain] : [encrypted];
}

function rootCertPath(given: string | undefined): string | undefined {
  if (given) return given === 'system' ? undefined : given;
  const usual = join(homedir(), '.postgresql', 'root.crt');
  return existsSync(usual) ? usual : undefined;
}

function verification(mode: string, ca: Buffer | undefined): ConnectionOptions {
  if (mode === 'verify-full') return { ca };
  if (ca) return { ca, checkServerIdentity: () => undefined };
  // With public CAs, a check that leaves the host's name out would prove nothing.
  return mode === 'verify-ca' ? {} : { rejectUnauthorized: false };
}

function readPem(name: string, path: string | undefined): Buffer | undefined {
  try {
    return path === undefined ? undefined : readFileSync(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new SettingError(`Cannot read ${path}, the database URL's ${name} (${code}). Correct the path.`);
  }
}
