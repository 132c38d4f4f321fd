import { projectWithoutSearch } from '../../libs/history/src/rows/project';
import { newView } from '../../libs/history/src/rows/view';
import { ENDINGS } from './chat';

const MAY_RUN_AGAIN = ['lookup', 'ask'];

/** Compares what people were promised and what the World saw with one conversation's events and rows. */
export function audit(chat, { server, world, violations }) {
  const stored = server.events.of(chat.id);
  const events = stored.map(({ event }) => event);
  const check = (holds, kind, detail) => holds || violations.add(kind, chat.id, detail);
  const ofType = (...types) => events.filter(({ type }) => types.includes(type));

  check(
    events.every(({ version }, index) => version === index + 1),
    'holes and forks in the log',
  );
  const received = ofType('MessageReceived').map(({ turnid }) => turnid);
  check(
    received.join() === chat.turns.map(({ id }) => id).join(),
    'accepted messages lost, repeated or out of order',
  );
  check(ofType(...ENDINGS).length === chat.turns.length, 'threads left open or ended twice');
  check(ofType('ActionExecuted', 'ActionFailed').length === chat.results.size, 'calls with two results');

  const resolutions = new Map(ofType('GateResolved').map(({ data }) => [data.gate_id, data.resolution]));
  for (const [gateId, resolution] of chat.acceptedDecisions)
    check(resolutions.get(gateId) === resolution, 'accepted decisions lost', gateId);
  const outputs = new Set(ofType('ActionExecuted').map(({ data }) => data.output));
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

  for (const turn of chat.turns) check(hasEndedRightly(turn), 'turns ended wrongly', turn.prompt);
  const completed = chat.turns.filter(({ ending }) => ending?.type === 'ThreadCompleted');
  const expectedRows = completed.flatMap(({ id, prompt }) => {
    const calls = steps.filter(({ turnid }) => turnid === id).flatMap(({ data }) => data.calls);
    const entries = calls.map(
      ({ call_id }) => `${call_id} ${chat.results.get(call_id)?.type === 'ActionFailed'}`,
    );
    return [prompt, ...(calls.length > 0 ? [entries.join()] : []), `Answer to ${prompt}`];
  });
  check(rowsOf(chat.id, stored).join('\n') === expectedRows.join('\n'), 'rows wrong, missing or duplicated');
}

function hasEndedRightly({ ending, supersededBy, isAskedToStop, isStopAccepted, hasLostAgent }) {
  if (ending?.type === 'ThreadCompleted') return !isStopAccepted;
  if (ending?.type === 'ThreadFailed')
    return (
      ending.data.reason === 'too_many_takeovers' || (hasLostAgent && ending.data.reason === 'unknown_agent')
    );
  return Boolean(supersededBy ?? isAskedToStop);
}

/** A success really happened, and a failure has the cause that it names. */
function isReportedTruly(chat, { call_id, action_name: name, arguments_text }, world) {
  const { effect, task } = JSON.parse(arguments_text);
  const result = chat.results.get(call_id);
  if (!result) return false;
  const hasRun = world.runs.has(effect);
  const { output, reason, error } = result.data;
  if (result.type === 'ActionExecuted') {
    if (name === 'clerk' || name === 'intern') return output === `Answer to ${task}`;
    const isFromOutside = name === 'ask' || name === 'job';
    return output === `Result of ${effect}` && (isFromOutside ? chat.offeredResults.has(effect) : hasRun);
  }
  const isThreadEnding = /^The thread was stopped/.test(error);
  const holdsFor = {
    stopped: isThreadEnding && !(hasRun && error.includes('before this call ran')),
    outcome_unknown: isThreadEnding || !MAY_RUN_AGAIN.includes(name),
    denied: chat.resolutions.get(call_id) === 'denied' && !hasRun,
    expired: chat.resolutions.get(call_id) === 'expired' && !hasRun,
    timeout: (name === 'ask' || name === 'job') && !chat.acceptedResults.has(effect),
    error: world.broken.has(effect),
  };
  return holdsFor[reason] ?? false;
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
