import { fork } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { sum } from 'es-toolkit/math';
import { jwt, secretKey } from '../../../test/support/identity-provider';
import { until } from '../../../test/support/until';
import { peakMegabytes } from '../../support/process-figures.mjs';
import { round } from '../measure';
import { PRICE } from './prompts.mjs';
import { playTurns } from './tenant';

const PEOPLE = 20;
const BUDGET_USD = 2;
const MS = { warmUp: 4000, alone: 12_000, beside: 30_000 };
const SECRET = randomBytes(32).toString('hex');

const signIn = (sub, org) => jwt(secretKey(SECRET), { sub, org });

const configWith = (baseURL) => `
  import { setTimeout as sleep } from 'node:timers/promises';
  export default {
    userBudget: { usd: ${BUDGET_USD}, per: 'day' },
    agents: {
      default: {
        model: { provider: 'openai-compatible', name: 'timed', baseURL: '${baseURL}' },
        price: ${JSON.stringify(PRICE)},
        missions: true,
        tools: { lookup: { description: 'Finds an order', execute: () => sleep(100, 'Shipped.') } },
      },
    },
  };`;

/** A script in a process of its own, so that its work does not delay the measuring client. It ends with this one. */
async function start(script) {
  const child = fork(join(__dirname, script));
  const died = once(child, 'exit').then(([code]) =>
    Promise.reject(new Error(`${script} exited with ${code}.`)),
  );
  const nextMessage = async () => (await Promise.race([once(child, 'message'), died]))[0];
  const ask = (message) => {
    child.send(message);
    return nextMessage();
  };
  return { greeting: await nextMessage(), ask, stop: () => child.kill() };
}

async function storedBytes({ broker: { manager, names } }) {
  const infos = await Promise.all(Object.values(names.streams).map((name) => manager.streams.info(name)));
  return sum(infos.map(({ state }) => state.bytes));
}

async function playBesideCustomer(stack, model, customer) {
  stack.writeConfig(() => configWith(model.greeting.url));
  await Promise.all(['engine', 'projector', 'gateway'].map((name) => stack.run(name)));
  await until(() => stack.gateway.isReady());
  const { url } = stack.gateway;
  const people = [];
  while (people.length < PEOPLE) {
    const token = signIn(`person-${people.length}`, 'quiet');
    people.push({ token, thread: await stack.newThread({ token }) });
  }
  const measured = async (ms) => {
    const before = await storedBytes(stack.log);
    return { figures: await playTurns(url, people, ms), bytes: (await storedBytes(stack.log)) - before };
  };

  await playTurns(url, people, MS.warmUp);
  const alone = await measured(MS.alone);
  const asked = customer.ask({ url, token: signIn('customer', 'loud'), ms: MS.beside });
  const [beside, answers] = await Promise.all([measured(MS.beside), asked]);
  if (alone.figures.failures + beside.figures.failures > 0) process.exitCode = 1;

  const tenantsBytes = (alone.bytes / alone.figures.turns) * beside.figures.turns;
  const besideMs = beside.figures['p95 ms'];
  return {
    'the other tenant alone': alone.figures,
    'beside the customer': beside.figures,
    'ratio of p95': besideMs && round(besideMs / alone.figures['p95 ms']),
    'the customer': {
      answers,
      'MB added to the log': round((beside.bytes - tenantsBytes) / 1e6),
      'dollars that a provider would bill': round((await model.ask('bill')).customerUsd),
      'dollars in the budget': BUDGET_USD,
    },
    'gateway peak MB': peakMegabytes(stack.gateway),
    'engine peak MB': peakMegabytes(stack.engine),
  };
}

export const neighbours = {
  services: [],
  // Every limit is at its default.
  env: { THREADLOG_JWT_SECRET: SECRET, THREADLOG_JWT_TENANT_CLAIM: 'org' },
  async run(stack) {
    const [model, customer] = await Promise.all([start('model.mjs'), start('customer.mjs')]);
    try {
      return await playBesideCustomer(stack, model, customer);
    } finally {
      model.stop();
      customer.stop();
    }
  },
};
