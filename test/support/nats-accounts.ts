import { randomUUID } from 'node:crypto';
import { nkeys } from 'nats';

const base64 = (data) => Buffer.from(data).toString('base64url');

function jwt(issuer, subject, nats) {
  const claims = {
    jti: randomUUID(),
    iat: Math.floor(Date.now() / 1000),
    iss: issuer.getPublicKey(),
    sub: subject.getPublicKey(),
    nats: { ...nats, version: 2 },
  };
  const signed = [{ typ: 'JWT', alg: 'ed25519-nkey' }, claims]
    .map((part) => base64(JSON.stringify(part)))
    .join('.');
  return `${signed}.${base64(issuer.sign(Buffer.from(signed)))}`;
}

export const seedOf = (pair) => Buffer.from(pair.getSeed()).toString();

/** A server config in operator mode, as hosted NATS has, and a user's .creds file for its one account. */
export function hostedAccount(jetStreamLimits) {
  const [operator, system, account, user] = ['Operator', 'Account', 'Account', 'User'].map((kind) =>
    nkeys[`create${kind}`](),
  );
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const accountJwt = (pair, limits) =>
    jwt(operator, pair, {
      type: 'account',
      limits: { ...unlimited, imports: -1, exports: -1, wildcards: true, conn: -1, leaf: -1, ...limits },
    });
  const config = `
    operator: "${jwt(operator, operator, { type: 'operator' })}"
    system_account: ${system.getPublicKey()}
    resolver: MEMORY
    resolver_preload {
      ${system.getPublicKey()}: "${accountJwt(system)}"
      ${account.getPublicKey()}: "${accountJwt(account, jetStreamLimits)}"
    }`;
  const block = (label, text) => `-----BEGIN ${label}-----\n${text}\n------END ${label}------\n`;
  const userJwt = jwt(account, user, { type: 'user', ...unlimited });
  return { config, creds: `${block('NATS USER JWT', userJwt)}\n${block('USER NKEY SEED', seedOf(user))}` };
}
