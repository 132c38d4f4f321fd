import fc from 'fast-check';
import { eventProblem, NO_TOTALS } from '@threadlog/events';
import { admit, awaitsAttempt, beginWaiting, settleAction } from './actions';
import { decide } from './commands';
import { evolve } from './evolve';
import { dueWork, isOwnedBy, needOf, nextEvent } from './plan';
import { MAX_TAKEOVERS } from './rules';
import { actionsAtGates, awaitedActions, newConversation } from './state';
import { settleStep } from './steps';

const ID = '00000000-0000-4000-8000-000000000001';
const TURN = '00000000-0000-4000-8000-000000000002';
const EDIT = '00000000-0000-4000-8000-000000000003';
const WAITS = { ask: 'client', job: 'callback', safeJob: 'callback' };
const IDEMPOTENT = ['lookup', 'ask', 'safeJob'];
const caller = { userId: 'ada', admin: false };
const on = { conversationId: ID, caller };

const scriptedCall = fc.record({
  id: fc.constantFrom('', 'call_0', 'call_1'),
  tool: fc.constantFrom('pay', 'pay', 'lookup', 'broken', 'missing', 'member', ...Object.keys(WAITS)),
  /** Nobody supplies its result, if it waits for one. */
  isForgotten: fc.constantFrom(false, false, false, true),
  gate: fc.constantFrom(undefined, undefined, 'approved', 'denied'),
});
const scenarios = fc.record({
  steps: fc.array(fc.array(scriptedCall, { minLength: 1, maxLength: 3 }), { maxLength: 3 }),
  maxParallel: fc.integer({ min: 1, max: 3 }),
  /** Which of the pending tasks goes next. */
  order: fc.array(fc.nat(), { minLength: 1, maxLength: 10 }),
  stopAtVersion: fc.option(fc.integer({ min: 3, max: 25 }), { nil: undefined, freq: 2 }),
  editAtVersion: fc.option(fc.integer({ min: 2, max: 25 }), { nil: undefined, freq: 2 }),
  secondCrashAfter: fc.integer({ min: 1, max: 30 }),
});
const MEMBER_STEPS = [
  [
    { id: 'call_0', tool: 'pay' },
    { id: 'call_0', tool: 'pay', gate: 'approved' },
    { id: 'call_0', tool: 'job' },
  ],
];

class Crash extends Error {}

/** Drives the core as the runtime does. It dies wherever `crashesAt` says: before or after any append or effect. */
function simulate({ steps, maxParallel, order, stopAtVersion, editAtVersion }, crashesAt) {
  const agent = { maxSteps: 10, maxParallel };
  const rules = {
    agents: new Map([
      ['default', agent],
      ['member', agent],
    ]),
    defaultAgent: 'default',
    gateExpiryMs: 1_000_000,
  };
  const log = [];
  const effects = [];
  let state = newConversation(ID);
  let boundaries = 0;
  let choices = 0;
  let now = 0;
  /** Those that were started and have not called back. They outlive engines. */
  const jobs = new Set();
  /** By call, the result that its sender was told is accepted. */
  const accepted = new Map();

  const append = (draft) => {
    const time = new Date(now).toISOString();
    const event = {
      specversion: '1.0',
      id: ID,
      source: '/test',
      subject: ID,
      time,
      version: log.length + 1,
      schemaversion: 1,
      userid: 'ada',
      ...draft,
    };
    log.push(JSON.parse(JSON.stringify(event)));
    state = evolve(state, event);
  };
  const boundary = (act, effect) => {
    if (crashesAt(boundaries++)) throw new Crash();
    act();
    if (crashesAt(boundaries++, effect)) throw new Crash();
  };
  const commit = (draft) => draft && (boundary(() => append(draft)), draft);
  const command = (asked) => {
    const decision = decide(state, { ...on, ...asked }, rules, now);
    if (decision?.type) append(decision);
    return decision?.type;
  };
  const supply = (callId, named) => {
    const result = { output: `Result ${choices}` };
    if (command({ ...named, result }) === 'ActionExecuted') accepted.set(callId, result.output);
    // The answer may be lost, and the sender then tries again.
    command({ ...named, result });
  };
  const scriptOf = (action) => JSON.parse(action.call.arguments_text);

  function* perform({ kind, run, action }, situation) {
    if (kind === 'step') {
      const calls = ((run.parentCallId ? MEMBER_STEPS : steps)[run.steps.length] ?? []).map(
        (call, index) => ({
          id: call.id,
          action_name: call.tool,
          arguments_text: JSON.stringify({
            ...call,
            task: 'go',
            effect: `${run.executionId} ${run.steps.length} ${index}`,
          }),
        }),
      );
      yield;
      const reply = { provider: 'test', model: 'test', text: 'Said.', reasoning: [], calls, ...NO_TOTALS };
      return commit(settleStep(state, run, { reply }, situation));
    }
    const script = scriptOf(action);
    const wait = WAITS[script.tool];
    const tokenHash = wait === 'callback' ? `${action.call.call_id} ${boundaries}` : undefined;
    const screening =
      script.tool === 'missing'
        ? { reason: 'unknown_tool', error: 'No such tool.' }
        : {
            arguments: script,
            description: '',
            needsApproval: !!script.gate,
            idempotent: IDEMPOTENT.includes(script.tool),
            outside: wait && { wait, callback_sha256: tokenHash },
            delegates: script.tool === 'member',
          };
    const admitted = commit(admit(state, action, screening, situation));
    if (admitted?.type !== 'ActionStarted' || screening.delegates) return;
    const started = { ...action, attempts: admitted.data.attempt };
    yield;
    if (!awaitsAttempt(state, started, situation.engineId)) return;
    const { call_id: callId } = action.call;
    const { turnId } = state.thread;
    boundary(() => {
      effects.push({ ...script, callId, turnId });
      if (tokenHash && !script.isForgotten) jobs.add({ callId, tokenHash });
    }, script);
    yield;
    if (wait) return commit(beginWaiting(state, started, { kind: wait, ms: 1000, arguments: script }, now));
    const outcome = script.tool === 'broken' ? { reason: 'error', error: 'Broke.' } : { output: 'ok' };
    commit(
      settleAction(state, { turnId, started, outcome: { ...outcome, duration_ms: 1 } }, situation.engineId),
    );
  }

  function live(engineId) {
    state = log.reduce(evolve, newConversation(ID));
    const situation = { engineId, now, rules, mayClaim: true, silentEngine: state.thread?.owner };
    const tasks = new Map();
    for (let moves = 0; needOf(state, rules, now).kind !== 'nothing' || tasks.size + jobs.size > 0; moves++) {
      if (moves > 1000) throw new Error('The thread does not end.');
      if (state.version >= stopAtVersion) command({ type: 'StopThread', turnId: TURN });
      if (state.version >= editAtVersion)
        command({ type: 'SendMessage', messageId: EDIT, content: 'Again.', replaces: TURN });
      if (commit(nextEvent(state, situation))) continue;
      for (const work of isOwnedBy(state, engineId) ? dueWork(state.thread, rules) : []) {
        if (!tasks.has(work.key)) tasks.set(work.key, perform(work, situation));
      }
      const answers = (state.thread ? actionsAtGates(state.thread) : []).map(
        (action) => () =>
          command({ type: 'ResolveGate', gateId: action.gate.id, resolution: scriptOf(action).gate }),
      );
      const advances = [...tasks].map(
        ([key, task]) =>
          () =>
            task.next().done && tasks.delete(key),
      );
      const questions = (state.thread ? awaitedActions(state.thread) : [])
        .filter((action) => action.wait.kind === 'client' && !scriptOf(action).isForgotten)
        .map(
          ({ call: { call_id: callId } }) =>
            () =>
              supply(callId, { type: 'SupplyResult', callId }),
        );
      const callbacks = [...jobs].map((job) => () => {
        jobs.delete(job);
        supply(job.callId, { type: 'CallBack', tokenHash: job.tokenHash });
      });
      const possible = [...advances, ...answers, ...questions, ...callbacks];
      if (possible.length > 0) possible[order[choices++ % order.length] % possible.length]();
      else situation.now = now = needOf(state, rules, now).until ?? now;
    }
  }

  append({ type: 'ConversationStarted', data: {} });
  command({ type: 'SendMessage', messageId: TURN, content: 'Go.' });
  for (let life = 0; life < 100; life++) {
    try {
      live(`engine-${life}`);
      return { log, effects, accepted, boundaries, state };
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
    }
  }
  throw new Error('The thread outlived a hundred engines.');
}

const ofType = (log, ...types) => log.filter(({ type }) => types.includes(type));
const repeats = (values) => values.filter((value, index) => values.indexOf(value) !== index);

function violations({ log, effects, accepted, state }, endings) {
  const asked = ofType(log, 'StepCompleted').flatMap(({ data }) => data.calls.map((call) => call.call_id));
  const answered = ofType(log, 'ActionExecuted', 'ActionFailed').map(({ data }) => data.call_id);
  const ends = ofType(log, 'ThreadCompleted', 'ThreadStopped', 'ThreadFailed', 'MessageWithdrawn');
  const [, edit] = ofType(log, 'MessageReceived');
  const executed = ofType(log, 'ActionExecuted').filter(({ data }) => data.action_name !== 'member');
  const supplied = executed.filter(({ data }) => data.action_name in WAITS);
  const shown = state.past.flatMap(({ messages }) => messages).toArray();
  const texts = shown.flatMap(({ role, text }) => (role === 'user' ? text : []));
  const idsShown = (role, field, id) =>
    shown.flatMap((message) => (message.role === role ? message[field].map((item) => item[id]) : [])).join();
  const checks = {
    'each turn ends once': ends.map(({ turnid }) => turnid).join() === (edit ? [TURN, EDIT] : [TURN]).join(),
    'each turn ends as it should': ends.every(({ type, turnid }) =>
      turnid === EDIT ? type === 'ThreadCompleted' : endings.includes(type),
    ),
    'no non-idempotent tool runs twice':
      repeats(effects.filter(({ tool }) => !IDEMPOTENT.includes(tool)).map(({ effect }) => effect)).length ===
      0,
    'the accepted results, and no others, are in the log':
      supplied.length === accepted.size &&
      supplied.every(({ data }) => accepted.get(data.call_id) === data.output),
    'no tool of a superseded turn starts':
      !edit || !ofType(log.slice(edit.version), 'ActionStarted').some(({ turnid }) => turnid === TURN),
    'the model is not shown a superseded message':
      texts.includes('Go.') === (!edit && !ends.some(({ type }) => type === 'MessageWithdrawn')),
    'the model is told each effect of a superseded turn':
      !edit || effects.every(({ turnId, effect }) => turnId === EDIT || texts[0].includes(effect)),
    'no denied tool runs': effects.every(({ gate }) => gate !== 'denied'),
    'every success really ran': executed.every(({ data }) =>
      effects.some(({ callId }) => callId === data.call_id),
    ),
    'call ids are unique': repeats(asked).length === 0,
    'each call has one result': asked.toSorted().join() === answered.toSorted().join(),
    'each gate closes once': ofType(log, 'GatePaused').length === ofType(log, 'GateResolved').length,
    'the model is shown a result for each call':
      idsShown('assistant', 'calls', 'call_id') === idsShown('tool', 'results', 'callId'),
    'every event is valid': log.every((event) => eventProblem(event) === undefined),
  };
  return Object.keys(checks).filter((name) => !checks[name]);
}

test('crashed at every append and effect, and once more later, a thread ends and repeats no effect', () => {
  const seen = new Set();
  const property = fc.property(scenarios, (scenario) => {
    const { boundaries } = simulate(scenario, () => false);
    const isCutShort = scenario.stopAtVersion ?? scenario.editAtVersion;
    const endings = ['ThreadCompleted', ...(isCutShort ? ['ThreadStopped', 'MessageWithdrawn'] : [])];
    for (let crash = 0; crash <= boundaries; crash++) {
      const run = simulate(scenario, (at) => at === crash || at === crash + scenario.secondCrashAfter);
      expect(violations(run, endings)).toEqual([]);
      for (const { type, data } of run.log)
        seen.add(
          data.attempt > 1 ? 'retry' : data.replaces ? 'edit' : (data.reason ?? data.supplied_by ?? type),
        );
    }
  });
  fc.assert(property, { seed: 3, numRuns: 120 });

  expect([...seen]).toEqual(
    expect.arrayContaining([
      'outcome_unknown',
      'retry',
      'denied',
      'stopped',
      'ActionResultLate',
      'ActionWaiting',
      'timeout',
      'callback',
      'ada',
      'edit',
      'MessageWithdrawn',
    ]),
  );
});

test('a thread that keeps killing its engine fails, with every call closed', () => {
  const steps = [
    [
      { id: 'a', tool: 'pay', gate: 'approved' },
      { id: 'b', tool: 'lookup' },
    ],
  ];
  let lookups = 0;
  const scenario = { steps, maxParallel: 2, order: [0] };
  const run = simulate(scenario, (_, effect) => effect?.tool === 'lookup' && ++lookups > 0);

  expect(violations(run, ['ThreadFailed'])).toEqual([]);
  expect(run.log.at(-1).data.reason).toBe('too_many_takeovers');
  expect(lookups).toBe(MAX_TAKEOVERS + 1);
});
