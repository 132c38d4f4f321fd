import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { MemoryServer, START } from '@threadlog/log';
import { buildAgents, configSchema, createEngine, currentTurn } from '@threadlog/runtime';
import { recordedTurns } from './past-turns';
import { ReplaySpending } from './spending';
import { TurnReplay } from './turn-replay';

const leaf = fc.record({
  name: fc.constantFrom('look', 'fail', 'pay'),
  verdict: fc.constantFrom('approved', 'denied', 'edited'),
});
const stepsOf = (call) => fc.array(fc.array(call, { minLength: 1, maxLength: 3 }), { maxLength: 3 });
const member = (call) => fc.record({ name: fc.constant('clerk'), steps: stepsOf(call) });
const script = stepsOf(fc.oneof(leaf, member(fc.oneof(leaf, member(leaf)))));

/** By each run's task, its steps. Every call has its place in its arguments, so no two are alike. */
function runsOf(steps, task = 'go', runs = new Map()) {
  const asked = steps.map((calls, step) =>
    calls.map(({ name, verdict, steps: inner }, index) => {
      const place = `${task}/${step}.${index}`;
      if (inner) runsOf(inner, place, runs);
      return { name, args: { task: place, verdict } };
    }),
  );
  return runs.set(task, asked);
}

/** `seen` gets the results that the model was shown at each step, and `ran` the tools' runs. */
async function agentsFor(runs, maxParallel, alter = (calls) => calls) {
  const [seen, ran] = [{}, []];
  const complete = async ({ messages }) => {
    const [{ text: task }, ...rest] = currentTurn(messages);
    const results = rest.filter(({ role }) => role === 'tool');
    seen[`${task} ${results.length}`] = results.map((step) => step.results.map(({ text }) => text).sort());
    const calls = alter(runs.get(task)[results.length] ?? []).map(({ name, args }) => ({
      id: 'same',
      action_name: name,
      arguments_text: JSON.stringify(args),
    }));
    return { text: `${task} done`, reasoning: [], calls, bills: [] };
  };
  const execute = (args) => (ran.push(args), JSON.stringify(args));
  const fail = (args) => Promise.reject(new Error(execute(args)));
  const agent = {
    model: { provider: 'anthropic', name: 'claude-sonnet-4-5' },
    members: ['clerk'],
    maxParallel,
    tools: { look: { execute }, fail: { execute: fail }, pay: { approval: true, execute } },
  };
  const config = configSchema.parse({ agents: { default: agent, clerk: agent } });
  const model = { provider: 'test', name: 'test', isScripted: true, complete };
  return { agents: await buildAgents(config, '.', {}, () => model), seen, ran };
}

async function record(agents) {
  const server = new MemoryServer();
  const { log, bus } = server.connect();
  const engine = createEngine({ agents, log, bus });
  const [conversationId, messageId, caller] = [randomUUID(), randomUUID(), { userId: 'ada', admin: true }];
  await log.append({
    conversationId,
    ...caller,
    after: START,
    draft: { type: 'ConversationStarted', data: {} },
    source: 'cli',
  });
  const carryOut = async (command) => {
    expect(await engine.handle({ conversationId, caller, ...command })).toMatchObject({
      changed: true,
    });
    await engine.runUntilRest(conversationId);
  };
  await carryOut({ type: 'SendMessage', messageId, content: 'go' });
  // The list grows as gates are answered.
  for (const { event } of server.events.of(conversationId)) {
    if (event.type !== 'GatePaused') continue;
    const {
      gate_id: gateId,
      arguments: { task, verdict },
    } = event.data;
    const decision =
      verdict === 'edited'
        ? { resolution: 'approved', arguments: { task, edited: true } }
        : { resolution: verdict };
    await carryOut({ type: 'ResolveGate', gateId, reason: `About ${task}`, ...decision });
  }
  const [turn] = recordedTurns(server.events.of(conversationId), new Set([messageId]));
  return turn;
}

const replay = (recorded, agents) =>
  new TurnReplay(recorded, 'default', {
    agents,
    spending: new ReplaySpending(agents),
    signal: new AbortController().signal,
    warn: console.warn,
  }).run();

test('any turn is the same with its parallel calls reversed, and changed at just the call that is altered', () =>
  fc.assert(
    fc.asyncProperty(script, fc.integer({ min: 1, max: 3 }), fc.nat(), async (steps, maxParallel, pick) => {
      const runs = runsOf(steps);
      const first = await agentsFor(runs, maxParallel);
      const recorded = await record(first.agents);

      const again = await agentsFor(runs, maxParallel, (calls) => calls.toReversed());
      expect(await replay(recorded, again.agents)).toMatchObject({ outcome: 'same' });
      expect([again.seen, again.ran]).toEqual([first.seen, []]);

      const calls = [...runs.values()].flat(2);
      const chosen = calls[pick % calls.length];
      if (!chosen) return;
      const altered = { ...chosen, args: { ...chosen.args, more: 1 } };
      const other = await agentsFor(runs, maxParallel, (asked) =>
        asked.map((call) => (call === chosen ? altered : call)),
      );
      const [before, after] = [chosen, altered].map(({ name, args }) => ({
        name,
        arguments: JSON.parse(JSON.stringify(args)),
      }));
      expect(await replay(recorded, other.agents)).toMatchObject({
        outcome: 'calls_changed',
        difference: { before, after },
      });
      expect(other.ran).toEqual([]);
    }),
    { seed: 1, numRuns: 100 },
  ));
