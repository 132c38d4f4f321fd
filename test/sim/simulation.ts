import { createHash } from 'node:crypto';
import { countBy } from 'es-toolkit/array';
import { MemoryServer } from '@threadlog/log';
import { audit } from './audit';
import { Chance } from './chance';
import { DeployWitness } from './deploy-witness';
import { DurableTool } from './durable-tool';
import { dealFaults } from './faults';
import { Fleet } from './fleet';
import { checkOrder } from './log-witness';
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
    const { people, witness, deployWitness, durableTool } = simulation;
    const chat = people.chats.get(event.subject);
    checkOrder(chat, event, simulation.violations);
    if (event.data.taken_over_from) witness.checkTakeover(event);
    deployWitness.checkEvent(chat, event);
    chat.take(event);
    if (event.type === 'ToolStepStarted') durableTool.noteStoredStart(chat, event.data);
    people.react(chat, event);
  };
  simulation.server = new MemoryServer({ clock: scheduler.clock, ids: chance, onAppend });
  const parts = {
    witness: Witness,
    deployWitness: DeployWitness,
    durableTool: DurableTool,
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
      ({ type, data }) => type === 'ThreadStarted' && ['added', 'dropped'].includes(data.agent),
    ).length,
    'waiting calls': types.ActionWaiting ?? 0,
    'waits for the provider': types.StepWaiting ?? 0,
    edits: having((data) => data.replaces),
    stops: types.ThreadStopped ?? 0,
    'steps of durable tools': having((data) => data.step && data.attempt && !data.sleeps_until),
    'steps that ran again': having((data) => data.step && data.attempt > 1),
    'steps that ended outcome_unknown': having((data) => data.step && data.reason === 'outcome_unknown'),
    sleeps: having((data) => data.sleeps_until),
    'files attached': types.FileAttached ?? 0,
    'steers that joined': types.MessageJoined ?? 0,
    'steers that did not': having((data) => data.steers) - (types.MessageJoined ?? 0),
    'handoffs to an agent': having((data) => data.to && data.call_id && data.to !== 'human'),
    'handoffs to a person': having((data) => data.call_id && data.to === 'human'),
    assignments: having((data) => data.assigned_by),
    'replies of people': having((data) => data.replied_by),
    'reports of background jobs': having((data) => data.job),
    takeovers: having((data) => data.taken_over_from),
    'calls that ended outcome_unknown': having((data) => !data.step && data.reason === 'outcome_unknown'),
    'threads that were given up': having((data) => data.reason === 'too_many_takeovers'),
    'threads whose agent was gone': having((data) => data.reason === 'unknown_agent'),
  };
}
