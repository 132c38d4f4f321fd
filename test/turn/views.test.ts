import fc from 'fast-check';
import { eventProblem } from '@threadlog/events';
import { evolve, isTurnPaused, NEW_TURN } from '@threadlog/turn';
import { evolve as evolveEngine } from '../../libs/runtime/src/core/evolve';
import { needOf } from '../../libs/runtime/src/core/plan';
import { newConversation } from '../../libs/runtime/src/core/state';
import { engineScenarios, playOnEngine } from './engine-turns';
import { CONVERSATION } from './played';
import { playOnRecorder, recordedScenarios } from './recorded-turns';
import * as views from './views';

const byId = (calls) => calls.toSorted((a, b) => (a.id < b.id ? -1 : 1));
const withoutArguments = ({ id, name, result }) => ({ id, name, result });
const whole = ({ id, name, args, result }) => ({ id, name, args, result });
const oneParagraph = (text) => text.replace('\n\n', '');

/** The reply of a run, or what it had written when it was cut short. */
const closingText = (run) => run.answer ?? run.unfinished;

/** What follows a run's steps. A quiet agent's answer is no step to a reader. */
function tail(run, { isShown }) {
  const isAnswerInSteps = run.answer !== undefined && !(isShown && run.steps.at(-1)?.isQuiet);
  return run.unsaid ?? (isAnswerInSteps ? '' : closingText(run));
}

const said = (run) => run.steps.map(({ text }) => text).join('') + tail(run, { isShown: false });

/** A stream cannot take back the beginning of a step whose engine died, so it may have that much more. */
function expectStreamed(text, run, { hasReply = true } = {}) {
  const ofSteps = run.steps.flatMap((step) => (step.isQuiet ? [] : step.text)).join('');
  const expected = ofSteps + (hasReply ? tail(run, { isShown: true }) : '');
  const shown = oneParagraph(text);
  expect(shown.slice(0, expected.length)).toBe(expected);
  expect((ofSteps + run.wouldSay).startsWith(shown) || shown === expected || shown).toBe(true);
}

async function expectViewsToAgree(played) {
  const { events, items, own } = played;
  const calls = [...played.calls.values()];
  const ownCalls = calls.filter(({ run }) => run.isOwn).map(whole);
  const members = [...played.runs.values()].filter(({ isOwn }) => !isOwn);
  const dataOf = (type) => events.flatMap((event) => (event.type === type ? event.data : []));
  const idsOf = (type) => new Set(dataOf(type).map(({ call_id }) => call_id));
  const reply = closingText(own);
  const isCompleted = dataOf('ThreadCompleted').length > 0;
  expect(events.map(eventProblem).filter(Boolean)).toEqual([]);

  const { history, state } = views.fromTables(events);
  expect(history).toEqual({ calls: calls.map(withoutArguments), reply });
  expect(state).toMatchObject({ calls: calls.map(whole), reply });
  expect(state.memberOutputs).toEqual(
    Object.fromEntries(members.filter(closingText).map((run) => [run.id, closingText(run)])),
  );

  for (const transcript of [views.exported(events), views.modelContext(played.state)]) {
    expect(transcript.calls).toEqual(ownCalls);
    expect(transcript.texts.join('')).toBe(said(own));
  }

  const flat = views.flat(items);
  expect(byId(flat.calls)).toEqual(byId(calls.map(whole)));
  expectStreamed(flat.textOf(own), own);

  const chat = await views.useChat(items);
  const gated = idsOf('GatePaused');
  expect(byId(chat.calls)).toEqual(
    byId(calls.filter(({ id, run }) => run.isOwn || gated.has(id)).map(whole)),
  );
  expectStreamed(chat.text, own);

  const terminal = views.terminal(items);
  const started = idsOf('ActionStarted');
  const startLines = calls.flatMap(({ id, name, args }) =>
    started.has(id) ? `${name} ${JSON.stringify(args)}` : [],
  );
  expect(terminal.starts).toEqual(startLines.sort());
  expect(terminal.ends).toEqual(
    calls.map(({ name, result }) => `${result.isError ? '✗' : '✓'} ${name} ${result.text}`).sort(),
  );
  expectStreamed(terminal.text, own);

  const steps = views.agentSteps(items);
  const outputs = calls.flatMap(({ id, name, result }) =>
    name === 'member' && started.has(id) ? result.text : [],
  );
  expect(steps.outputs.sort()).toEqual(outputs.sort());
  if (isCompleted) expect([steps.reply, steps.listed.sort()]).toEqual([reply, outputs]);
  else expectStreamed(steps.textOf(own), own);

  const returned = new Set(dataOf('ActionExecuted').map(({ output }) => output));
  for (const member of members) {
    // A member's answer comes as its call's result.
    const hasReply = !returned.has(member.answer);
    for (const stream of [flat, steps]) expectStreamed(stream.textOf(member), member, { hasReply });
  }

  const v1 = views.v1Stream(items);
  expect(byId(v1.calls)).toEqual(byId(calls.map(withoutArguments)));
  expect(v1.reply).toBe(isCompleted ? reply : undefined);
  // It streams only steps of which a delta came, and completes each.
  const lastDelta = items.findLast(({ delta }) => delta?.execution_id === own.id)?.delta;
  const isLastStepStreamed =
    lastDelta && !dataOf('StepCompleted').some((step) => step.step_id === lastDelta.step_id);
  if (isLastStepStreamed) expect(v1.text).toContain(own.unfinished);
  return v1;
}

function expectOnePause(played, v1) {
  for (const [version, isPaused] of played.isPausedAt) {
    const events = played.events.slice(0, version);
    const engine = events.reduce(evolveEngine, newConversation(CONVERSATION));
    const { state } = views.fromTables(events);
    const answers = [
      needOf(engine, played.rules, 0).kind === 'time',
      isTurnPaused(events.reduce(evolve, NEW_TURN)),
      v1.isPausedAt.get(version),
      ...state.isPaused,
    ];
    expect(answers).toEqual(answers.map(() => isPaused));
  }
}

test("every view of an engine's turn has the same calls, arguments, outcomes, text and pauses", async () => {
  const seen = new Set();
  const property = fc.asyncProperty(engineScenarios, async (scenario) => {
    const played = playOnEngine(scenario);
    expectOnePause(played, await expectViewsToAgree(played));
    for (const { type, data } of played.events)
      for (const field of Object.keys(data)) seen.add(`${type}.${field}`);
  });
  await fc.assert(property, { seed: 13, numRuns: 300 });

  expect([...seen]).toEqual(
    expect.arrayContaining([
      'GateResolved.arguments',
      'ThreadResumed.taken_over_from',
      'ThreadStopped.partial_text',
      'ActionFailed.partial_text',
      'StepCompleted.max_parallel',
    ]),
  );
});

test('every view of a recorded turn has the same calls, arguments, outcomes and reply', async () => {
  const property = fc.asyncProperty(recordedScenarios, async (scenario) => {
    await expectViewsToAgree(playOnRecorder(scenario));
  });
  await fc.assert(property, { seed: 13, numRuns: 200 });
});
