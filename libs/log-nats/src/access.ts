import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { credsAuthenticator, nkeyAuthenticator } from 'nats';
import type { Authenticator, ConnectionOptions } from 'nats';

/** How to sign in to NATS, beside what its URL says. */
export type Access = Pick<ConnectionOptions, 'authenticator' | 'tls'>;

const SEED = /^SU[A-Z2-7]{56}$/m;
const ARMOUR = '-----BEGIN ';

const VARIABLES = ['NATS_CREDS', 'NATS_NKEY', 'NATS_CA', 'NATS_CERT', 'NATS_KEY'] as const;
export type AccessVariables = Partial<Record<(typeof VARIABLES)[number], string>>;

/** Reads and checks what these variables name or hold. No error quotes a value. */
export function readAccess(variables: AccessVariables): Access {
  const [creds, nkey, ca, cert, key] = VARIABLES.map((name) => contentOf(name, variables[name]?.trim()));
  const authenticator = authenticatorOf(creds, nkey);
  const tls = tlsOf(ca, cert, key);
  return { ...(authenticator && { authenticator }), ...(tls && { tls }) };
}

/** A setting names a file, or holds what the file would: many platforms hand out secrets only as variables. */
function contentOf(name: string, value: string | undefined): string | undefined {
  if (!value) return undefined;
  const isContent = value.includes(ARMOUR) || SEED.test(value);
  const text = isContent ? value : new TextDecoder().decode(readNamedFile(name, value));
  // The client's parser needs a bare line feed after every line, the last one too.
  const lines = text.split('\n').map((line) => `${line.trim()}\n`);
  return lines.join('');
}

function readNamedFile(name: string, path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new Error(`${name} names a file that cannot be read (${code}). Correct the path.`, {
      cause: error,
    });
  }
}

function authenticatorOf(creds?: string, nkey?: string): Authenticator | undefined {
  if (creds && nkey) throw new Error('NATS_CREDS and NATS_NKEY are both set. Set only one.');
  if (!creds && !nkey) return undefined;
  const authenticator = creds
    ? credsAuthenticator(Buffer.from(creds))
    : nkeyAuthenticator(Buffer.from(SEED.exec(nkey ?? '')?.[0] ?? 'none'));
  const problem = creds
    ? "NATS_CREDS is not a .creds file. Name one that has a user's JWT and seed."
    : 'NATS_NKEY has no valid user seed. Give the seed, which begins with "SU", or a file that holds it.';
  check(() => authenticator('a nonce'), problem);
  return authenticator;
}

function tlsOf(ca?: string, cert?: string, key?: string): Access['tls'] {
  if (!ca && !cert && !key) return undefined;
  if ((cert === undefined) !== (key === undefined))
    throw new Error('Only one of NATS_CERT and NATS_KEY is set. A client certificate needs both.');
  if (ca)
    check(() => new X509Certificate(ca), "NATS_CA is not a certificate in PEM. Name the CA's .pem file.");
  check(
    () => createSecureContext({ cert, key }),
    'NATS_CERT and NATS_KEY are not a certificate and its key. Give both in PEM, with no passphrase.',
  );
  return { ca, cert, key };
}

function check(use: () => unknown, problem: string): void {
  try {
    use();
  } catch (cause) {
    throw new Error(problem, { cause });
  }
}
