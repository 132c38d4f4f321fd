import { createHash } from 'node:crypto';
import { countBy } from 'es-toolkit/array';
import { MemoryServer } from '@threadlog/log';
import { audit } from './audit';
import { Chance } from './chance';
import { DeployWitness } from './deploy-witness';
import { dealFaults } from './faults';
import { Fleet } from './fleet';
import { People } from './people';
import { Scheduler } from './scheduler';
import { Witness } from './witness';
import { World } from './world';

/** After the last turn: long enough for every fault to end, and every gate's wake-up to come back. */
const SETTLING_MS = 90_000;

/** One run of about `turns` turns. It ends at its first violation. The same seed gives the same log. */
export async function simulate({ seed, turns }) {
  const simulation = assemble(seed);
  const { scheduler, server, fleet, people, witness, violations } = simulation;
  const isSound = () => violations.found.length === 0;
  await fleet.start();
  void people.run(turns);
  const faults = dealFaults(simulation, () => !people.isDone);
  witness.watchForStalls();
  await scheduler.runWhile(() => isSound() && !people.isDone);
  const settledAt = scheduler.time + SETTLING_MS;
  await scheduler.runWhile(() => isSound() && scheduler.time < settledAt);

  for (const chat of people.chats.values()) if (isSound()) audit(chat, simulation);
  if (isSound() && server.wakeUps.size > 0) violations.add('wake-ups never answered');
  const events = server.events.all.map(({ event }) => event);
  return {
    faults,
    figures: { ...figuresOf(events), 'commands that a stale read refused': people.missed },
    violations: violations.found.map((found) => ({
      ...found,
      events: server.events.of(found.conversationId),
    })),
    digest: () =>
      events.reduce((hash, event) => hash.update(JSON.stringify(event)), createHash('sha256')).digest('hex'),
  };
}

function assemble(seed) {
  const [scheduler, chance] = [new Scheduler(), new Chance(seed)];
  const found = [];
  const add = (kind, conversationId, detail) => void found.push({ kind, conversationId, detail });
  const simulation = { scheduler, chance, violations: { found, add }, readsAreStaleUntil: 0 };
  const onAppend = (event) => {
    const { people, witness, deployWitness } = simulation;
    const chat = people.chats.get(event.subject);
    if (event.version !== chat.version + 1) add('holes and forks in the log', chat.id);
    if (event.data.taken_over_from) witness.checkTakeover(event);
    deployWitness.checkEvent(chat, event);
    chat.take(event);
    people.react(chat, event);
  };
  simulation.server = new MemoryServer({ clock: scheduler.clock, ids: chance, onAppend });
  const parts = {
    witness: Witness,
    deployWitness: DeployWitness,
    world: World,
    fleet: Fleet,
    people: People,
  };
  for (const [name, Part] of Object.entries(parts)) simulation[name] = new Part(simulation);
  return simulation;
}

function figuresOf(events) {
  const types = countBy(events, ({ type }) => type);
  const having = (holds) => events.filter(({ data }) => holds(data)).length;
  return {
    turns: types.MessageReceived ?? 0,
    events: events.length,
    gates: types.GatePaused ?? 0,
    'runs of members': having((data) => data.member_execution_id),
    'turns that only some engines run': events.filter(
      ({ type, data }) => type === 'ThreadStarted' && data.agent !== 'default',
    ).length,
    'waiting calls': types.ActionWaiting ?? 0,
    'waits for the provider': types.StepWaiting ?? 0,
    edits: having((data) => data.replaces),
    stops: types.ThreadStopped ?? 0,
    takeovers: having((data) => data.taken_over_from),
    'calls that ended outcome_unknown': having((data) => data.reason === 'outcome_unknown'),
    'threads that were given up': having((data) => data.reason === 'too_many_takeovers'),
    'threads whose agent was gone': having((data) => data.reason === 'unknown_agent'),
  };
}
