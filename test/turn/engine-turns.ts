import fc from 'fast-check';
import { NO_TOTALS } from '@threadlog/events';
import { admit, argumentsToRun, settleAction } from '../../libs/runtime/src/core/actions';
import { decide } from '../../libs/runtime/src/core/commands';
import { stepIdOf } from '../../libs/runtime/src/core/drafts';
import { dueWork, isOwnedBy, nextEvent, stepKey } from '../../libs/runtime/src/core/plan';
import { actionsAtGates } from '../../libs/runtime/src/core/state';
import { settleStep } from '../../libs/runtime/src/core/steps';
import { CONVERSATION, Played, TURN } from './played';

const runScript = (depth) =>
  fc.record({
    isQuiet: fc.constantFrom(false, false, false, true),
    steps: fc.array(
      fc.array(
        fc.record({
          tool: fc.constantFrom('pay', 'pay', 'broken', 'missing'),
          gate: fc.constantFrom(undefined, undefined, 'approve', 'edit', 'edit', 'deny'),
          member:
            depth > 0 ? fc.option(runScript(depth - 1), { nil: undefined, freq: 2 }) : fc.constant(undefined),
        }),
        { minLength: 1, maxLength: 3 },
      ),
      { maxLength: 2 },
    ),
  });

const sometime = fc.option(fc.integer({ min: 2, max: 60 }), { nil: undefined, freq: 2 });

export const engineScenarios = fc.record({
  script: runScript(2),
  maxParallel: fc.integer({ min: 1, max: 3 }),
  /** Which of the things that can happen goes next. */
  order: fc.array(fc.nat(), { minLength: 1, maxLength: 10 }),
  missesDelta: fc.array(fc.constantFrom(false, false, true), { minLength: 1, maxLength: 5 }),
  takeoverAtMove: sometime,
  stop: fc.oneof(fc.record({ atMove: sometime }), fc.record({ after: fc.constantFrom('edit', 'answer') })),
});

/** Drives the engine's core as its runtime does, with a scripted model, tools and approver. */
export function playOnEngine({ script, maxParallel, order, missesDelta, takeoverAtMove, stop }) {
  const agent = { maxSteps: 10, maxParallel };
  const agents = new Map([
    ['default', agent],
    ['member', agent],
  ]);
  const rules = { agents, defaultAgent: 'default', gateExpiryMs: 1000 };
  const played = Object.assign(new Played(), { rules });
  const scripts = new Map();
  const written = new Map();
  const tasks = new Map();
  const situation = {
    engineId: 'first',
    now: 0,
    rules,
    mayClaim: true,
    writtenBy: (run) => written.has(stepKey(run)) && { text: written.get(stepKey(run)), reasoning: '' },
  };
  let deltas = 0;

  const commit = (draft) => draft?.type && played.append(draft);
  const command = (asked) =>
    commit(
      decide(played.state, { conversationId: CONVERSATION, caller: { userId: 'ada' }, ...asked }, rules, 0),
    );
  const stopNow = () => command({ type: 'StopThread', atVersion: played.state.version });

  function* step(run) {
    const { isQuiet, steps } = scripts.get(run.parentCallId)?.member ?? script;
    const asked = steps[run.steps.length] ?? [];
    const name = `${run.parentCallId ?? 'own'}.${run.steps.length}`;
    const text = `${asked.length > 0 ? 'Remark' : 'Answer'} 😀 ${name}.`;
    const said = played.run(run.executionId, !run.parentCallId);
    const place = { execution_id: run.executionId, step_id: stepIdOf(run), agent: run.agent, kind: 'text' };
    // The first piece ends in the middle of a character.
    for (const [offset, end] of isQuiet
      ? []
      : [
          [0, 8],
          [8, 10],
          [10, text.length],
        ]) {
      const delta = { ...place, attempt: played.state.thread.starts, offset, text: text.slice(offset, end) };
      if (!missesDelta[deltas++ % missesDelta.length]) played.items.push({ delta });
      written.set(stepKey(run), text.slice(0, end));
      Object.assign(said, { unfinished: text.slice(0, end), wouldSay: text });
      yield;
    }
    const calls = asked.map((call, index) => {
      const id = `${name}.${index}`;
      scripts.set(id, call);
      return {
        id,
        action_name: call.member ? 'member' : call.tool,
        arguments_text: `{ "usd": 1000, "task": "${id}" }`,
      };
    });
    const reply = {
      provider: 'p',
      model: 'm',
      text,
      reasoning: [],
      calls,
      skip_history: isQuiet,
      ...NO_TOTALS,
    };
    if (!commit(settleStep(played.state, run, { reply }, situation))) return;
    Object.assign(said, { unfinished: '', wouldSay: '', answer: calls.length > 0 ? undefined : text });
    said.steps.push({ text, isQuiet });
    for (const { id, action_name: name } of calls)
      played.calls.set(id, { id, name, args: { usd: 1000, task: id }, run: said });
    if (stop.after === 'answer' && calls.length === 0) stopNow();
  }

  function* act(action) {
    const { tool, gate, member } = scripts.get(action.call.call_id);
    const screening =
      tool === 'missing' && !member
        ? { reason: 'unknown_tool', error: 'No such tool.' }
        : {
            arguments: argumentsToRun(action).value,
            description: '',
            needsApproval: !!gate,
            idempotent: tool === 'pay',
            delegates: !!member,
          };
    const admitted = commit(admit(played.state, action, screening, situation));
    if (admitted?.type !== 'ActionStarted' || member) return;
    yield;
    const outcome = {
      ...(tool === 'broken' ? { reason: 'error', error: 'Broke.' } : { output: 'Paid.' }),
      duration_ms: 1,
    };
    const started = { ...action, attempts: admitted.data.attempt };
    commit(settleAction(played.state, { turnId: TURN, started, outcome }, situation.engineId));
  }

  function answer({ call, gate }) {
    const decision = scripts.get(call.call_id).gate;
    const edited = decision === 'edit' ? { usd: 17, task: call.call_id } : undefined;
    const resolution = decision === 'deny' ? 'denied' : 'approved';
    if (!command({ type: 'ResolveGate', gateId: gate.id, resolution, arguments: edited }) || !edited) return;
    played.calls.get(call.call_id).args = edited;
    if (stop.after === 'edit') stopNow();
  }

  command({ type: 'SendMessage', messageId: TURN, content: 'Go.' });
  for (let move = 0; played.state.past.size === 0; move++) {
    if (move === stop.atMove) stopNow();
    if (move === takeoverAtMove && situation.engineId === played.state.thread?.owner) {
      Object.assign(situation, { engineId: 'second', silentEngine: 'first' });
      [tasks, written].forEach((memory) => memory.clear());
      for (const run of played.runs.values()) run.unfinished = '';
    }
    if (commit(nextEvent(played.state, situation))) continue;
    const { thread } = played.state;
    for (const work of isOwnedBy(played.state, situation.engineId) ? dueWork(thread, rules) : []) {
      if (!tasks.has(work.key)) tasks.set(work.key, work.kind === 'step' ? step(work.run) : act(work.action));
    }
    const advances = [...tasks].map(
      ([key, task]) =>
        () =>
          task.next().done && tasks.delete(key),
    );
    const answers = actionsAtGates(thread).map((action) => () => answer(action));
    played.isPausedAt.set(played.state.version, dueWork(thread, rules).length === 0);
    const possible = [...advances, ...answers];
    possible[order[move % order.length] % possible.length]();
  }
  return played;
}
