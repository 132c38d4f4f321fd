import { projectWithoutSearch } from '../../libs/history/src/rows/project';
import { newView } from '../../libs/history/src/rows/view';
import { ENDINGS } from './chat';
import { answerTo } from './world';

const MAY_RUN_AGAIN = ['lookup', 'ask', 'onboard'];

/** Compares what people were promised and what the World saw with one conversation's events and rows. */
export function audit(chat, { server, world, durableTool, violations }) {
  const stored = server.events.of(chat.id);
  const events = stored.map(({ event }) => event);
  const check = (holds, kind, detail) => holds || violations.add(kind, chat.id, detail);
  const ofType = (...types) => events.filter(({ type }) => types.includes(type));

  check(
    events.every(({ version }, index) => version === index + 1),
    'holes and forks in the log',
  );
  const idsOf = (turns) => turns.map(({ id }) => id).join();
  check(
    idsOf(chat.turns.filter(({ job, reply }) => !job && !reply)) === idsOf(chat.accepted),
    'accepted messages lost, repeated or out of order',
  );
  for (const { id, reply, isAccepted } of chat.offered.values())
    check(!reply || !isAccepted || chat.turnOf(id), 'accepted replies lost', reply);
  const ownTurns = chat.turns.filter(({ host }) => !host);
  check(ofType(...ENDINGS).length === ownTurns.length, 'threads left open or ended twice');
  check(chat.openJobs.size === 0, 'jobs that never reported');
  check(ofType('ActionExecuted', 'ActionFailed').length === chat.results.size, 'calls with two results');

  const resolutions = new Map(ofType('GateResolved').map(({ data }) => [data.gate_id, data.resolution]));
  for (const [gateId, resolution] of chat.acceptedDecisions)
    check(resolutions.get(gateId) === resolution, 'accepted decisions lost', gateId);
  const outputs = new Set([
    ...ofType('ActionExecuted').map(({ data }) => data.output),
    ...[...chat.reports.values()].map(({ prompt }) => prompt.split('\n')[1]),
  ]);
  for (const effect of chat.acceptedResults)
    check(outputs.has(`Result of ${effect}`), 'accepted results lost', effect);

  const steps = ofType('StepCompleted');
  const lostAgent = new Set(chat.turns.filter(({ hasLostAgent }) => hasLostAgent).map(({ id }) => id));
  for (const { turnid, call } of steps.flatMap(({ turnid, data }) =>
    data.calls.map((call) => ({ turnid, call })),
  )) {
    const { effect } = JSON.parse(call.arguments_text);
    const runs = world.runs.get(effect) ?? 0;
    check(runs <= 1 || MAY_RUN_AGAIN.includes(call.action_name), 'effects repeated', effect);
    const isExcused = lostAgent.has(turnid) && chat.results.get(call.call_id)?.type === 'ActionFailed';
    check(
      isExcused || isReportedTruly(chat, call, world),
      'calls missing or misreported',
      effect ?? call.call_id,
    );
  }

  const files = ofType('FileAttached').map(({ data }) => `${data.call_id} ${data.file.filename}`);
  check(new Set(files).size === files.length, 'files attached twice');
  const handoffs = ofType('ConversationAssigned').map(({ data }) => data.call_id);
  for (const { turnid, data } of ofType('ActionExecuted')) {
    const { call_id: callId, action_name: name } = data;
    const { handoff, arguments: args } = chat.starts.get(callId);
    for (const filename of name === 'onboard' ? durableTool.filesOf(args.effect) : [])
      check(files.includes(`${callId} ${filename}`), 'files lost', filename);
    if (handoff && isCompleted(chat.turnOf(turnid)))
      check(handoffs.filter((id) => id === callId).length === 1, 'handoffs lost or repeated', callId);
  }

  for (const turn of ownTurns) check(hasEndedRightly(turn), 'turns ended wrongly', turn.prompt);
  const completed = chat.turns.filter(isCompleted);
  for (const turn of completed)
    check(turn.ending.data.response === responseOf(turn), 'replies wrong, or steers unread', turn.prompt);
  const expectedRows = completed.flatMap((turn) => {
    const { id, prompt, steers } = turn;
    const calls = steps.filter(({ turnid }) => turnid === id).flatMap(({ data }) => data.calls);
    const entries = calls.map(
      ({ call_id }) => `${call_id} ${chat.results.get(call_id)?.type === 'ActionFailed'}`,
    );
    const said = prompt && [prompt, ...steers.map((steer) => steer.prompt)].join('\n\n');
    return [...[said, entries.join()].filter(Boolean), responseOf(turn) ?? ''];
  });
  check(rowsOf(chat.id, stored).join('\n') === expectedRows.join('\n'), 'rows wrong, missing or duplicated');
}

const isCompleted = ({ ending }) => ending?.type === 'ThreadCompleted';

function responseOf({ prompt, steers, reply = null, isWithPerson }) {
  const steerTexts = steers.map((steer) => steer.prompt);
  return isWithPerson ? reply : answerTo(prompt, steerTexts);
}

/** A stop that names a steer which has joined is meant for its host. */
function hasEndedRightly(turn) {
  const { ending, steers, supersededBy, isTakenByPerson, hasLostAgent } = turn;
  const messages = [turn, ...steers];
  if (isCompleted(turn)) return !messages.some(({ isStopAccepted }) => isStopAccepted);
  if (ending?.type === 'ThreadFailed')
    return (
      ending.data.reason === 'too_many_takeovers' || (hasLostAgent && ending.data.reason === 'unknown_agent')
    );
  return Boolean(supersededBy ?? isTakenByPerson) || messages.some(({ isAskedToStop }) => isAskedToStop);
}

/** A success really happened, and a failure has the cause that it names. */
function isReportedTruly(chat, { call_id, action_name: name, arguments_text }, world) {
  const { effect, task } = JSON.parse(arguments_text);
  const result = chat.results.get(call_id);
  if (!result) return false;
  const hasRun = world.runs.has(effect);
  const { output, reason, error } = result.data;
  if (result.type === 'ActionExecuted') {
    if (name === 'clerk' || name === 'intern') return output === answerTo(task);
    if (name.startsWith('transfer_to_')) return chat.starts.get(call_id).handoff !== undefined;
    if (name === 'export') return hasRun && isJobReportedTruly(chat, call_id, effect);
    const isFromOutside = name === 'ask' || name === 'job';
    return output === `Result of ${effect}` && (isFromOutside ? chat.offeredResults.has(effect) : hasRun);
  }
  const isThreadEnding = /^The thread was stopped/.test(error);
  const holdsFor = {
    stopped: isThreadEnding && !(hasRun && error.includes('before this call ran')),
    outcome_unknown:
      isThreadEnding || (name === 'onboard' ? /while the step/.test(error) : !MAY_RUN_AGAIN.includes(name)),
    not_permitted: name.startsWith('transfer_to_') && /already goes to/.test(error),
    denied: chat.resolutions.get(call_id) === 'denied' && !hasRun,
    expired: chat.resolutions.get(call_id) === 'expired' && !hasRun,
    timeout: (name === 'ask' || name === 'job') && !chat.acceptedResults.has(effect),
    error: world.broken.has(effect),
  };
  return holdsFor[reason] ?? false;
}

function isJobReportedTruly(chat, callId, effect) {
  const { job, prompt } = chat.reports.get(callId) ?? {};
  if (job?.outcome === 'timeout') return !chat.acceptedResults.has(effect);
  return job?.outcome === 'succeeded' && prompt.endsWith(`]\nResult of ${effect}`);
}

/** The conversation's v1 rows, from the projector's own rules. A `tool_calls` row is cut to its ids and failures. */
function rowsOf(conversationId, stored) {
  let view = newView(conversationId);
  const rows = [];
  for (const { event, cursor } of stored) {
    const projected = projectWithoutSearch(view, event, cursor);
    view = projected.view;
    for (const { table, row } of projected.changes) if (table === 'conversation_messages') rows.push(row);
  }
  const outline = (calls) => calls.map((call) => `${call.tool_call_id} ${'error' in call}`).join();
  return rows.map(({ role, content }) =>
    role === 'tool_calls' ? outline(JSON.parse(content).calls) : content,
  );
}
