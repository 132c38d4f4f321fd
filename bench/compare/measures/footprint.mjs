// What an installation takes of its machine as it stands.
import { setTimeout as sleep } from 'node:timers/promises';
import { sum } from 'es-toolkit';
import { peakMegabytes } from '../../support/process-figures.mjs';
import { withCpu } from '../cpu.mjs';

const IDLE_SECONDS = 5;

async function storage({ log, database }) {
  const [{ bytes, turns }] = (
    await database.query(
      `SELECT sum(pg_total_relation_size(oid))::float8 AS bytes, (SELECT count(*)::int FROM turns) AS turns
       FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace`,
    )
  ).rows;
  return {
    'The log, kB a turn': (await log.info()).bytes / turns / 1000,
    'The tables, kB a turn': bytes / turns / 1000,
  };
}

function peakMemory({ services }) {
  const figureOf = ([name, service]) => [`Peak memory of the ${name}, MB`, peakMegabytes(service)];
  return Object.fromEntries(Object.entries(services).map(figureOf));
}

async function idleCost(threadlog) {
  const seconds = () => sleep(IDLE_SECONDS * 1000, Array(IDLE_SECONDS));
  const { cpu } = await withCpu(threadlog, seconds);
  return { 'All five processes when idle, ms of CPU a second': sum(Object.values(cpu)) };
}

export async function footprint(threadlog) {
  return { ...(await storage(threadlog)), ...peakMemory(threadlog), ...(await idleCost(threadlog)) };
}
