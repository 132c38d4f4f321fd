import { shownUrl } from './banner';

test.each([
  ['NATS_URL', 'nats://127.0.0.1:4222', 'nats://127.0.0.1:4222'],
  ['NATS_URL', 'nats://ada:s3:c@ret@a:4222, tls://token@b', 'nats://ada:***@a:4222, tls://***@b'],
  ['NATS_URL', 'token@a:4222', '***@a:4222'],
  ['DATABASE_URL', 'postgres://ada@db:5432/log', 'postgres://ada@db:5432/log'],
  ['DATABASE_URL', 'postgres://ada:s3/c@ret@db/log', 'postgres://ada:***@db/log'],
  [
    'DATABASE_URL',
    'postgres://db/log?password=s3cret&sslmode=require',
    'postgres://db/log?password=***&sslmode=require',
  ],
])("a user's %s of %s is shown as %s, and that of a local server whole", (variable, url, shown) => {
  expect([shownUrl(url, variable, { [variable]: url }), shownUrl(url, variable, {})]).toEqual([shown, url]);
});
