import { deriveId } from '@threadlog/events';
import { evolve } from '../../libs/runtime/src/core/evolve';
import { newConversation } from '../../libs/runtime/src/core/state';

export const CONVERSATION = '00000000-0000-4000-8000-000000000001';
export const TURN = '00000000-0000-4000-8000-000000000002';

/** One turn's log, beside what its players know that they did. The views are held to that, and not to each other. */
export class Played {
  /** Events, and the deltas that reached the reader. */
  items = [];
  state = newConversation(CONVERSATION);
  /** By id: `{id, name, args, run, result}`. */
  calls = new Map();
  /** By id: `{isOwn, steps, answer, unfinished, wouldSay}`. */
  runs = new Map();
  /** By version, whether only an approver could act. */
  isPausedAt = new Map();

  constructor() {
    this.append({ type: 'ConversationStarted', data: {} });
  }

  get events() {
    return this.items.flatMap(({ event }) => event ?? []);
  }

  get own() {
    return [...this.runs.values()].find(({ isOwn }) => isOwn) ?? this.run('never ran', true);
  }

  run(id, isOwn) {
    if (!this.runs.has(id)) this.runs.set(id, { id, isOwn, steps: [], unfinished: '', wouldSay: '' });
    return this.runs.get(id);
  }

  append(draft) {
    const version = this.state.version + 1;
    const envelope = {
      specversion: '1.0',
      schemaversion: 1,
      source: '/test',
      userid: 'ada',
      subject: CONVERSATION,
    };
    const stamped = {
      ...envelope,
      id: deriveId(version),
      time: new Date(0).toISOString(),
      version,
      ...draft,
    };
    const event = JSON.parse(JSON.stringify(stamped));
    this.items.push({ event });
    this.state = evolve(this.state, event);
    const call = this.calls.get(event.data.call_id);
    if (call && event.type === 'ActionExecuted') call.result = { text: event.data.output, isError: false };
    if (call && event.type === 'ActionFailed') call.result = { text: event.data.error, isError: true };
    return event;
  }
}
