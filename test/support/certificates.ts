import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

/** Makes a certificate and its key in `dir`, signed by `issuer` or else by itself. Returns their paths. */
export function certificate(dir, name, { issuer, host } = {}) {
  const [cert, key] = [join(dir, `${name}.pem`), join(dir, `${name}.key`)];
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2'.split(' ');
  execFileSync(
    'openssl',
    [
      ...request,
      ...['-subj', `/CN=${name}`, '-out', cert, '-keyout', key],
      ...(issuer ? ['-CA', issuer.cert, '-CAkey', issuer.key] : []),
      ...(host ? ['-addext', `subjectAltName=${host}`] : []),
    ],
    { stdio: 'pipe' },
  );
  return { cert, key };
}
