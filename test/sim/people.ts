import { hashOfToken } from '@threadlog/events';
import { EngineCaller, sleep, START, UNTIL_CLOSED } from '@threadlog/log';
import { Chat } from './chat';
import { Operators } from './operators';
import { Process } from './process';

const PEOPLE = 24;
const AGENTS = [undefined, undefined, undefined, undefined, 'added', 'dropped'];
/** These commands name no version, so a stale read can miss what was appended just before. docs/guarantees.md says so. */
const MAY_BE_MISSED = ['conversation_not_found', 'gate_not_found', 'turn_not_found'];

/** Users and jobs, behind one gateway. They do what real ones would: retry, approve, deny, answer, edit, steer, stop and forget. */
export class People {
  chats = new Map();
  sent = 0;
  /** With the turns of jobs and operators. */
  storedTurns = 0;
  missed = 0;
  isDone = false;

  constructor(simulation) {
    this.simulation = simulation;
    this.chance = simulation.chance;
    this.gateway = new Process(simulation);
    const { log, bus } = simulation.server.connect(this.gateway.linkEnd);
    this.log = log;
    this.engines = new EngineCaller(bus, this.gateway.clock);
    this.operators = new Operators(this);
  }

  async run(turns) {
    const chatAs = async (_, person) => {
      while (this.storedTurns < turns) await this.converse({ userId: `user ${person % 8}`, admin: false });
    };
    await Promise.all(Array.from({ length: PEOPLE }, chatAs));
    this.isDone = true;
  }

  async converse(caller) {
    const { chance } = this;
    const chat = new Chat(chance.uuid(), caller, this.simulation.scheduler);
    this.chats.set(chat.id, chat);
    const draft = { type: 'ConversationStarted', data: { thread_type: 'thread' } };
    const start = { conversationId: chat.id, userId: caller.userId, after: START, draft, source: 'gateway' };
    await this.log.append({ ...start, ...UNTIL_CLOSED });
    for (let left = chance.between(1, 8); left > 0; left--) {
      await this.send(chat);
      if (chance.oneIn(30)) void this.operators.interfere(chat);
      // Otherwise the next message is sent in mid-turn, and is queued, or steers or edits one under way.
      await (left === 1 || !chance.oneIn(3) ? chat.untilAnswered() : this.pause(500));
    }
    await chat.untilJobsAreAnswered();
    chat.isOver = true;
  }

  async send(chat) {
    const { chance } = this;
    this.sent++;
    const replaced = chat.accepted.length > 0 && chance.oneIn(8) ? chance.pick(chat.accepted) : undefined;
    const isSteer = chat.isAnswered ? chance.oneIn(10) : !chance.oneIn(3);
    const turn = chat.offer(chance.uuid(), { prompt: `turn ${this.sent}`, isSteer });
    this.simulation.world.script(chat, turn);
    const message = {
      type: 'SendMessage',
      agent: isSteer && !chance.oneIn(8) ? undefined : chance.pick(AGENTS),
      messageId: turn.id,
      content: turn.prompt,
      replaces: replaced?.id,
      isSteer,
    };
    const { refused } = await this.command(chat, message, replaced?.isSteer ? 'message_joined' : undefined);
    if (refused) return;
    turn.isAccepted = true;
    chat.accepted.push(turn);
    if (chance.oneIn(12)) void this.stop(chat, turn);
  }

  async stop(chat, turn, withinMs = 2000) {
    await this.pause(withinMs);
    turn.isAskedToStop = true;
    const { changed } = await this.command(chat, {
      type: 'StopThread',
      turnId: turn.id,
      atVersion: chat.version,
    });
    turn.isStopAccepted ||= changed;
  }

  /** As a page that follows the log. */
  react(chat, { type, turnid, data }) {
    const forgets = () => this.chance.oneIn(25);
    if (type === 'MessageReceived') this.storedTurns++;
    if (type === 'MessageReceived' && data.job) this.simulation.world.scriptReport(chat, chat.turnOf(turnid));
    if (type === 'ConversationAssigned' && chat.isWithPerson) void this.operators.attend(chat);
    if (type === 'GatePaused' && !forgets()) void this.decide(chat, data);
    if (type === 'ActionWaiting' && data.wait === 'client' && !forgets())
      void this.supply(chat, data.arguments.effect, { type: 'SupplyResult', callId: data.call_id });
  }

  async decide(chat, { gate_id: gateId }) {
    await this.pause(1500);
    const resolution = this.chance.oneIn(5) ? 'denied' : 'approved';
    const { refused } = await this.command(chat, { type: 'ResolveGate', gateId, resolution }, 'gate_closed');
    if (!refused) chat.acceptedDecisions.set(gateId, resolution);
  }

  /** Some jobs call back before the tool that started them has returned, and some never do. */
  runJob(effect, { conversationId, callbackToken }) {
    if (this.chance.oneIn(25)) return undefined;
    return this.supply(this.chats.get(conversationId), effect, {
      type: 'CallBack',
      tokenHash: hashOfToken(callbackToken),
    });
  }

  async supply(chat, effect, command) {
    await this.pause(1000);
    chat.offeredResults.add(effect);
    const answer = { ...command, atVersion: chat.version, result: { output: `Result of ${effect}` } };
    const { refused } = await this.command(chat, answer, 'call_not_waiting');
    if (!refused) chat.acceptedResults.add(effect);
  }

  /** Repeats a command until an engine has taken or refused it. Any refusal but `expected` is a fault. */
  async command(chat, command, expected) {
    for (;;) {
      const askedAt = this.simulation.scheduler.time;
      const reply = await this.engines.ask({ conversationId: chat.id, caller: chat.caller, ...command });
      const isMissed = MAY_BE_MISSED.includes(reply.refused) && askedAt <= this.simulation.readsAreStaleUntil;
      if (isMissed) this.missed++;
      if (reply.refused === 'unknown_agent')
        this.simulation.deployWitness.checkRefusal(chat, command.agent, askedAt);
      if (isMissed || typeof reply === 'string' || ['unavailable', 'unknown_agent'].includes(reply.refused)) {
        await this.pause(1000);
        continue;
      }
      if (reply.refused && reply.refused !== expected)
        this.simulation.violations.add(
          'commands refused wrongly',
          chat.id,
          `${command.type}: ${reply.message}`,
        );
      return reply;
    }
  }

  pause(mostMs) {
    return sleep(this.simulation.scheduler.clock, this.chance.between(0, mostMs));
  }
}
