import { randomUUID } from 'node:crypto';
import { hashOfToken } from '@threadlog/events';
import { MemoryServer, systemClock } from '@threadlog/log';
import { currentTurn } from '@threadlog/runtime';
import { InMemory } from './in-memory';
import { scriptedAgents } from './scripted-agents';
import { until } from './until';

export const call = (name, args = {}) => ({ id: randomUUID(), name, args });

/** A model that makes these calls, one step for each list, and then answers with the last result. */
export const calling =
  (...steps) =>
  ({ messages }) => {
    const turn = currentTurn(messages);
    const step = steps[turn.filter(({ role }) => role === 'assistant').length];
    return step?.map((name) => call(name)) ?? turn.at(-1).results?.at(-1).text ?? 'Noted.';
  };

/** One conversation of Ada's, on an engine whose clock the test moves, and which it may replace. */
export class Desk extends InMemory {
  requests = [];
  aheadMs = 0;
  clock = { ...systemClock, now: () => Date.now() + this.aheadMs };
  server = new MemoryServer({ clock: this.clock });
  log = this.server.connect().log;

  static async open(answer, config, endUser) {
    const desk = new Desk();
    desk.answer = (request) => (desk.requests.push(request), answer(request));
    desk.owner = { userId: 'ada', admin: false, singleTenant: true, endUser };
    desk.conversationId = await desk.newConversation();
    await desk.deploy(config);
    return desk;
  }

  /** The engine before it is cut off at once, whatever it is running. */
  async deploy(config = this.config) {
    await this.current?.stop(0);
    this.config = config;
    this.current = this.engine(await scriptedAgents(this.answer, config), { clock: this.clock });
  }

  command(type, fields) {
    return this.current.handle({ type, conversationId: this.conversationId, caller: this.owner, ...fields });
  }

  /** Gives the message's id, or throws its refusal. */
  async say(content, fields) {
    const messageId = randomUUID();
    const reply = await this.command('SendMessage', { messageId, content, ...fields });
    if (reply.refused) throw new Error(`${reply.refused}: ${reply.message}`);
    return messageId;
  }

  async ask(content, fields) {
    await this.say(content, fields);
    await this.rest();
    return this.all('ThreadCompleted').at(-1)?.response;
  }

  async rest(advanceMs = 0) {
    this.aheadMs += advanceMs;
    await this.current.journals.use(this.conversationId, (journal) => journal.refresh());
    await this.current.runUntilRest(this.conversationId);
  }

  stop() {
    return this.command('StopThread', { atVersion: this.logged.length });
  }

  callBack(token, result) {
    return this.command('CallBack', { tokenHash: hashOfToken(token), atVersion: 0, result });
  }

  get logged() {
    return this.server.events.of(this.conversationId).map(({ event }) => event);
  }

  /** The data of each event of a type, with its turn. */
  all(type) {
    return this.logged
      .filter((event) => event.type === type)
      .map(({ data, turnid }) => ({ ...data, turnid }));
  }

  untilLogged(type, count = 1) {
    return until(() => this.all(type)[count - 1]);
  }

  /** What the last request showed the model, a line for each message. */
  get shown() {
    const { messages } = this.requests.at(-1);
    return messages.map(({ role, text, calls, results }) => {
      const said = results?.map((result) => result.text) ?? [
        text,
        ...(calls ?? []).map((made) => made.action_name),
      ];
      return `${role}: ${said.filter(Boolean).join(' | ')}`;
    });
  }
}
