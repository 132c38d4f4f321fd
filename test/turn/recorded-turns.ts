import fc from 'fast-check';
import { NOTHING_RECORDED, parseRequest, plan, readFacts } from '../../apps/gateway/src/recording';
import { CONVERSATION, Played, TURN } from './played';

const REPLY = 'The whole reply.';

export const recordedScenarios = fc.record({
  calls: fc.array(
    fc.record({ start: fc.constantFrom('as asked', 'with other arguments', 'never'), fails: fc.boolean() }),
    { maxLength: 3 },
  ),
  /** What the steps after the last call say. */
  closingSteps: fc.constantFrom([], [REPLY], ['The whole ', 'reply.'], ['The wh'], ['Something else.'], ['']),
  isPreviewed: fc.boolean(),
  end: fc.constantFrom('ThreadCompleted', 'ThreadCompleted', 'ThreadStopped'),
});

/** Passes an outside loop's events through the recorder's rules. */
export function playOnRecorder({ calls, closingSteps, isPreviewed, end }) {
  const played = new Played();
  const own = played.run('own', true);
  const event = (type, data) => ({ type, data });
  const events = [];
  const say = (text, asked) => {
    events.push(event('StepCompleted', { text, calls: asked }));
    own.steps.push({ text });
  };

  const asked = calls.map((_, index) => ({
    call_id: `c${index}`,
    action_name: 'pay',
    arguments: { usd: 1000 },
  }));
  if (asked.length > 0) say('Remark.', asked);
  for (const [index, { start, fails }] of calls.entries()) {
    const { call_id } = asked[index];
    const args = { usd: start === 'with other arguments' ? 17 : 1000 };
    played.calls.set(call_id, { id: call_id, name: 'pay', args, run: own });
    if (start !== 'never') events.push(event('ActionStarted', { call_id, arguments: args }));
    events.push(
      fails
        ? event('ActionFailed', { call_id, error: 'Broke.' })
        : event('ActionExecuted', { call_id, output: 'Paid.' }),
    );
  }
  closingSteps.forEach((text) => say(text));
  const said = closingSteps.join('');
  const unsaid = REPLY.startsWith(said) ? REPLY.slice(said.length) : REPLY;
  if (isPreviewed && REPLY.startsWith(said))
    events.push({ type: 'chunk', chunk: unsaid.slice(0, 3), offset: 0 });
  Object.assign(own, { answer: REPLY, unsaid });
  events.push(event(end, { response: REPLY, partial_text: REPLY }));

  const request = parseRequest({ turn_id: TURN, message: 'Go.', events });
  const facts = readFacts(request, { conversationId: CONVERSATION, requestKey: 'key', now: 0 });
  for (const entry of plan(CONVERSATION, NOTHING_RECORDED, facts).entries) {
    if (entry.event) played.append(entry.event);
    else played.items.push(entry);
  }
  return played;
}
