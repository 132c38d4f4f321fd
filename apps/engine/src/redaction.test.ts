import { redactSecrets } from './redaction';

const redact = redactSecrets(['a "quoted" key', 'ollama'], [/ticket-\d*/i]);
// Built here, so that no scanner takes this file for a leak.
const random = (length) => 'Ab3dEf6hIj'.repeat(10).slice(0, length);
const pem = (label, body) => `-----BEGIN ${label}-----\n${body}\n-----END ${label}-----`;

test.each([
  `sk-ant-api03-${random(80)}`,
  `sk-proj-${random(40)}_${random(10)}`,
  `sk-${random(48)}`,
  `sk_live_${random(24)}`,
  `ghp_${random(36)}`,
  `github_pat_${random(60)}`,
  `xoxb-123-${random(24)}`,
  `AKIA${random(16).toUpperCase()}`,
  `AIza${random(35)}`,
  `eyJ${random(20)}.eyJ${random(30)}.${random(43)}`,
  pem('PRIVATE KEY', random(64)),
  pem('RSA PRIVATE KEY', `Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n${random(64)}`),
  pem('PGP PRIVATE KEY BLOCK', random(64)),
  'a "quoted" key',
  'Ticket-42',
])('secret %# is removed from text and from JSON', (secret) => {
  expect(redact(`one=${secret}, two\n${secret}`)).toBe('one=[REDACTED], two\n[REDACTED]');
  expect(JSON.parse(redact(JSON.stringify({ text: `a\n${secret}\nb` })))).toEqual({
    text: 'a\n[REDACTED]\nb',
  });
});

test.each([
  ['postgres://app:p@ss:1@db:5432/x', 'postgres://app:[REDACTED]@db:5432/x'],
  ['redis://:1234@cache', 'redis://:[REDACTED]@cache'],
  ['Authorization: Basic dXNlcjpwYXNz', 'Authorization: Basic [REDACTED]'],
  [`Bearer ${random(32)}`, 'Bearer [REDACTED]'],
  [`AWS_SECRET_ACCESS_KEY=${random(40)}`, 'AWS_SECRET_ACCESS_KEY=[REDACTED]'],
  [`${pem('EC PRIVATE KEY', random(64)).slice(0, 80)} (cut)`, '[REDACTED] (cut)'],
])('what surrounds secret %# stays', (text, expected) => {
  expect(redact(text)).toBe(expected);
});

test.each([
  '7f9c24e5-2f3a-4b1d-9c55-0e8a6d1b2c3d call_Q6pW65MUgW9vF59BmItYGos3',
  `sha256:${'e3b0c44298fc1c14'.repeat(4)} ${random(100)}`,
  `task-${random(30)} sk-learn-is-a-library-for-models`,
  'http://localhost:8080/a@b https://example.com:443?to=a@b.c ssh://git@example.com:22/x',
  '{"url":"http://db:80","mail":"a@b.c"} http://db:80,a@b.c',
  'The Bearer of bad news runs ollama. A key file starts with -----BEGIN PRIVATE KEY----- and more.',
  pem('CERTIFICATE', random(64)),
])('ordinary text %# is untouched', (text) => {
  expect(redact(text)).toBe(text);
});

test('megabytes of near misses come through whole', () => {
  for (const unit of ['-----BEGIN PRIVATE KEY----- ', 'eyJ', 'eyJa.', '://a:', 'sk-', 'authorization:']) {
    const text = unit.repeat(200_000);
    expect(redact(text) === text).toBe(true);
  }
  expect(redact(`sk-${'a'.repeat(20_000_000)}`)).toBe('[REDACTED]');
});
