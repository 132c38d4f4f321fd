import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ServiceSettings } from '@threadlog/service';
import { GatewaySettings } from '../../apps/gateway/src/settings';
import { KEY_VARIABLES } from '../../libs/runtime/src/models/create-model';
import { ROOT } from '../support/cli';

const compose = readFileSync(join(ROOT, 'docker-compose.yml'), 'utf8');

/** The lines of a service, up to the next. */
const serviceOf = (name) => new RegExp(`^  ${name}:\\n(    .*\\n)+`, 'm').exec(compose)[0];
const notPassedTo = (service, names) => names.filter((name) => !serviceOf(service).includes(` ${name}:`));

test('Compose passes the model keys to the engine, and to no other service', () => {
  const keys = [...Object.values(KEY_VARIABLES).flat(), 'MODEL_API_KEY'];
  expect(notPassedTo('engine', keys)).toEqual([]);
  expect([notPassedTo('gateway', keys), notPassedTo('projector', keys)]).toEqual([keys, keys]);
});

test('Compose passes the gateway each setting that it reads', () => {
  const shared = Object.keys(new ServiceSettings());
  const names = Object.keys(new GatewaySettings()).filter((name) => !shared.includes(name));
  expect(names).toContain('THREADLOG_JWT_ISSUER');
  expect(notPassedTo('gateway', names)).toEqual([]);
});

test("Compose's NATS has a password", () => {
  expect(compose).toMatch(/NATS_URL: nats:\/\/threadlog:\$\{NATS_PASSWORD/);
  expect(compose).toMatch(/authorization \{ user: threadlog, password: /);
});
