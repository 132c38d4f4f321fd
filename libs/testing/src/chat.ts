import { randomUUID } from 'node:crypto';
import { MemoryServer, START } from '@threadlog/log';
import { isKnownEvent, personOf } from '@threadlog/events';
import type { Caller, Command, EventType, ResolveGate, ThreadlogEvent } from '@threadlog/events';
import { endsOpenTurn, outputText } from '@threadlog/turn';
import type { Agents, Engine } from '@threadlog/runtime';
import type { Log } from '@threadlog/log';
import { createEngine } from '@threadlog/runtime';
import { plainLogger } from './plain-logger';
import { approval, checked, denial, endUser, result, sendOptions } from './options';
import type { Script } from './script';
import { viewOf } from './turn-view';
import type { TestChat, TestDecision, TestTurn } from './types';

/** So that the test and the engine share no object. */
const throughJson = <Value>(value: Value) => JSON.parse(JSON.stringify(value)) as Value;

const APPROVER: Caller = { userId: 'approver', admin: true };

interface Setting {
  agents: Agents;
  owner: Caller;
  agent?: string;
  script?: Script;
}

/** Sends the engine the commands that a gateway would. */
export class Chat implements TestChat {
  private readonly conversationId = randomUUID();
  private readonly server = new MemoryServer();
  private readonly log: Log;
  private readonly engine: Engine;
  private isClosed = false;

  private constructor(private readonly setting: Setting) {
    const { log, bus } = this.server.connect();
    this.log = log;
    this.engine = createEngine({ agents: setting.agents, log, bus, logger: plainLogger(console.warn) });
  }

  static async open(setting: Setting): Promise<Chat> {
    const chat = new Chat(setting);
    await chat.log.append({
      conversationId: chat.conversationId,
      ...personOf(setting.owner),
      after: START,
      draft: { type: 'ConversationStarted', data: { thread_type: 'thread' } },
      source: 'gateway',
    });
    setting.agents.startMcpServers(console.warn);
    return chat;
  }

  get events(): ThreadlogEvent[] {
    return throughJson(this.logged());
  }

  get requests() {
    return this.setting.script?.requests ?? [];
  }

  send: TestChat['send'] = async (content, options = {}) => {
    const {
      agent = this.setting.agent,
      tools,
      replaces,
      page,
      output,
    } = checked(sendOptions, options, 'options of send');
    const messageId = randomUUID();
    return this.carryOut(messageId, {
      type: 'SendMessage',
      ...this.asOwner(),
      messageId,
      content,
      agent,
      tools,
      replaces,
      pageValues: page,
      outputSchema: output,
    });
  };

  approve: TestChat['approve'] = async (gateId, options = {}) => {
    const { always, ...decision } = checked(approval, options, 'options of approve');
    return this.decide(gateId, always ? 'approved_always' : 'approved', decision);
  };

  deny: TestChat['deny'] = async (gateId, options = {}) =>
    this.decide(gateId, 'denied', checked(denial, options, 'options of deny'));

  answer: TestChat['answer'] = async (callId, answer) => {
    const given = checked(result, answer, 'result');
    const started = this.last(
      'ActionStarted',
      ({ data }) => data.call_id === callId && data.wait !== undefined,
    );
    if (!started)
      throw new Error(`No call that waits has the id ${callId}. Take one from a turn's \`waiting\`.`);
    const supplied = 'error' in given ? given : { output: outputText(given.output) };
    const tokenHash = started.data.callback_sha256;
    const answered = { ...this.asOwner(), atVersion: started.version, result: supplied };
    return this.carryOut(
      started.turnid,
      tokenHash
        ? { type: 'CallBack', tokenHash, ...answered }
        : { type: 'SupplyResult', callId, ...answered },
    );
  };

  stop: TestChat['stop'] = async () => {
    const last = this.logged().findLast((event) => event.type === 'ThreadStarted' || endsOpenTurn(event));
    if (last?.type !== 'ThreadStarted') throw new Error('No turn is open, so there is none to stop.');
    const { turnid: turnId, version: atVersion } = last;
    return this.carryOut(turnId, { type: 'StopThread', ...this.asOwner(), turnId, atVersion });
  };

  close = async (): Promise<void> => {
    this.isClosed = true;
    await this.engine.stop(0);
    await this.setting.agents.close();
  };

  private async decide(
    gateId: string,
    resolution: ResolveGate['resolution'],
    { by, reason, arguments: edited }: TestDecision & { arguments?: object },
  ): Promise<TestTurn> {
    const gate = this.last('GatePaused', ({ data }) => data.gate_id === gateId);
    if (!gate) throw new Error(`No gate has the id ${gateId}. Take one from a turn's \`gates\`.`);
    const { owner } = this.setting;
    const usualCaller = gate.data.approvers ? APPROVER : owner;
    const caller = by ? endUser({ tenant: owner.tenant, ...by }, APPROVER.userId) : usualCaller;
    const decision = { gateId, resolution, reason, arguments: edited };
    return this.carryOut(gate.turnid, { type: 'ResolveGate', ...this.asOwner(), caller, ...decision });
  }

  private async carryOut(turnId: string | undefined, command: Command): Promise<TestTurn> {
    if (this.isClosed) throw new Error('The chat is closed.');
    const reply = await this.engine.handle(throughJson(command));
    if ('refused' in reply) throw new Error(`Refused (${reply.refused}): ${reply.message}`);
    await this.engine.runUntilRest(this.conversationId);
    if (this.isClosed) throw new Error('The chat was closed before its thread came to rest.');
    this.setting.script?.throwIfShort();
    const events = throughJson(this.logged().filter(({ turnid }) => turnid === turnId));
    return viewOf(turnId ?? '', events, (ref) => this.log.bodies.get(ref));
  }

  private asOwner() {
    return { conversationId: this.conversationId, caller: this.setting.owner };
  }

  private logged(): ThreadlogEvent[] {
    return this.server.events
      .of(this.conversationId)
      .map(({ event }) => event)
      .filter(isKnownEvent);
  }

  private last<Type extends EventType>(type: Type, isWanted: (event: ThreadlogEvent<Type>) => boolean) {
    const ofType = this.logged().filter((event) => event.type === type) as ThreadlogEvent<Type>[];
    return ofType.findLast(isWanted);
  }
}
