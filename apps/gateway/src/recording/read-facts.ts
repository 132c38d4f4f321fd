import { deriveId, RefusalError } from '@threadlog/events';
import { cutOf } from '@threadlog/turn';
import { emptyStep, toldArguments, toUuid } from './facts';
import type { Fact, Origin } from './facts';
import { FlatReader } from './flat-reader';
import type { LoggedInput, RecordRequest } from './request';

/** A time far ahead would drag every later row of the conversation with it. */
const MAX_CLOCK_LEAD_MS = 5 * 60_000;

export interface IncomingRequest {
  conversationId: string;
  /** The same for a retry of this request, and for no other. */
  requestKey: string;
  now: number;
}

export function readFacts(
  request: RecordRequest,
  { conversationId, requestKey, now }: IncomingRequest,
): Fact[] {
  const uuid = (name: string | undefined) => toUuid(conversationId, name);
  const timeOf = (time = now) => Math.min(time, now + MAX_CLOCK_LEAD_MS);
  const facts: Fact[] = [];
  const flat = new FlatReader(facts);
  let currentTurn = uuid(request.turn_id);

  for (const [index, event] of request.events.entries()) {
    const field = `events[${index}]`;
    const key = deriveId(conversationId, requestKey, index);
    if (!('data' in event)) {
      const { nodeId: agent, provider, model, iteration } = event;
      const executionId = uuid(event.executionId);
      if (!currentTurn && !executionId)
        throw new RefusalError('mistyped', `${field}.executionId: is needed, or turn_id.`);
      const run = {
        executionId,
        agent,
        provider: provider || undefined,
        model: model || undefined,
        iteration,
      };
      flat.read(event, { field, key, time: timeOf(event.timestamp), turnId: currentTurn, ...run });
    } else if (event.type !== 'ConversationStarted') {
      const newTurn = uuid(request.turn_id ?? event.id ?? key);
      const turnId = uuid(event.turnid) ?? (event.type === 'MessageReceived' ? newTurn : currentTurn);
      if (!turnId) throw new RefusalError('mistyped', `${field}.turnid: is needed, or turn_id.`);
      const { execution_id, agent, iteration } = event.data;
      const own = event.id && { key: deriveId(conversationId, turnId, event.type, event.id), hasOwnId: true };
      const run = { executionId: uuid(execution_id), agent, iteration };
      facts.push(loggedFact(event, { field, key, ...own, time: timeOf(event.time), turnId, ...run }, uuid));
      flat.interrupt();
      currentTurn = turnId;
    }
  }

  nameRuns(facts);
  if (request.message === undefined) return facts;
  const { turnId, executionId, agent, time } = facts[0] ?? { turnId: currentTurn, time: now };
  if (!turnId && !executionId)
    throw new RefusalError('mistyped', 'turn_id: is needed for a message without events.');
  const origin = {
    field: 'message',
    key: deriveId(conversationId, requestKey),
    time,
    turnId,
    executionId,
    agent,
  };
  return [{ ...origin, kind: 'message', content: request.message }, ...facts];
}

/** A ThreadStarted that names no run means the one that speaks next. */
function nameRuns(facts: Fact[]): void {
  const nextRun = new Map<string | undefined, string>();
  for (const fact of facts.toReversed()) {
    if (fact.kind === 'start') fact.executionId ??= nextRun.get(fact.turnId);
    else if (fact.executionId) nextRun.set(fact.turnId, fact.executionId);
  }
}

function loggedFact(
  { type, data }: Exclude<LoggedInput, { type: 'ConversationStarted' }>,
  origin: Origin,
  uuid: (name: string | undefined) => string | undefined,
): Fact {
  switch (type) {
    case 'MessageReceived':
      return { ...origin, kind: 'message', content: data.content };
    case 'ThreadStarted':
      return { ...origin, kind: 'start', provider: data.provider, model: data.model };
    case 'StepCompleted': {
      const { provider, model, text = '', reasoning = [], calls = [], usage } = data;
      return {
        ...emptyStep({ ...origin, provider, model }),
        stepId: uuid(data.step_id),
        text,
        reasoning: typeof reasoning === 'string' ? [{ text: reasoning }] : reasoning,
        calls: calls.map((call) => ({
          id: call.call_id,
          name: call.action_name,
          ...toldArguments(call.arguments_text ?? call.arguments),
        })),
        isInferred: false,
        finishReason: data.finish_reason,
        usage,
        costUsd: data.cost_usd,
      };
    }
    case 'ActionStarted': {
      const { attempt, tool_type, server_name } = data;
      const call = { id: data.call_id, name: data.action_name, ...toldArguments(data.arguments) };
      return { ...origin, kind: 'call', call: { ...call, source: { tool_type, server_name } }, attempt };
    }
    case 'ActionExecuted':
    case 'ActionFailed': {
      const call = { id: data.call_id, name: data.action_name };
      const outcome =
        type === 'ActionExecuted'
          ? { output: data.output }
          : { error: data.error, reason: data.reason ?? 'error' };
      return { ...origin, kind: 'result', call, outcome, durationMs: data.duration_ms };
    }
    default: {
      const ending =
        type === 'ThreadCompleted'
          ? { text: data.response, cutBy: cutOf(data.finish_reason) }
          : {
              text: data.partial_text,
              reason: data.reason,
              error: type === 'ThreadFailed' ? data.error : undefined,
            };
      return { ...origin, kind: 'end', type, ...ending, usage: data.usage, costUsd: data.cost_usd };
    }
  }
}
