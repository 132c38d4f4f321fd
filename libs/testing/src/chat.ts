import { randomUUID } from 'node:crypto';
import { MemoryServer, START } from '@threadlog/log';
import { deriveId, HUMAN, millisecondsOf, personKey, personOf } from '@threadlog/events';
import type {
  Caller,
  Command,
  ProgressReport,
  ResolveGate,
  StoredFile,
  ThreadlogEvent,
} from '@threadlog/events';
import { outputText } from '@threadlog/turn';
import type { Agents, Conversation, Engine } from '@threadlog/runtime';
import type { Log } from '@threadlog/log';
import { createEngine, needOf } from '@threadlog/runtime';
import { ChatLog } from './chat-log';
import { MovableClock } from './movable-clock';
import { plainLogger } from './plain-logger';
import { approval, checked, denial, endUser, operation, result, sendOptions } from './options';
import type { Script } from './script';
import { viewOf } from './turn-view';
import type { TestChat, TestDecision, TestFile, TestTurn, TestUser } from './types';

/** So that the test and the engine share no object. */
const throughJson = <Value>(value: Value) => JSON.parse(JSON.stringify(value)) as Value;

const APPROVER: Caller = { userId: 'approver', admin: true };
const OPERATOR: Caller = { userId: 'operator', admin: true };

interface Setting {
  agents: Agents;
  owner: Caller;
  agent?: string;
  script?: Script;
}

/** Sends the engine the commands that a gateway would. */
export class Chat implements TestChat {
  private readonly conversationId = randomUUID();
  private readonly clock = new MovableClock();
  private readonly server = new MemoryServer({ clock: this.clock });
  private readonly logged = new ChatLog(this.server, this.conversationId);
  private readonly reports: ProgressReport[] = [];
  private readonly log: Log;
  private readonly engine: Engine;
  private isClosed = false;

  private constructor(private readonly setting: Setting) {
    const { log, bus } = this.server.connect();
    this.log = log;
    const logger = plainLogger(console.warn);
    // Which values a paced tool gets through depends on timing, and no test could assert on that.
    const standIns = { betweenReportsMs: 0 };
    this.engine = createEngine({ agents: setting.agents, log, bus, clock: this.clock, logger, standIns });
    bus.onProgress(personKey(setting.owner), (report) => this.reports.push(report));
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
    return throughJson(this.logged.all);
  }

  get requests() {
    return this.setting.script?.requests ?? [];
  }

  send: TestChat['send'] = async (content, options = {}) => {
    const { agent, mode, files, tools, replaces, page, output } = checked(
      sendOptions,
      options,
      'options of send',
    );
    const messageId = randomUUID();
    const isSteer = mode === 'steer';
    await this.carryOut({
      type: 'SendMessage',
      ...this.asOwner(),
      messageId,
      content,
      agent: agent ?? this.usualAgent(isSteer),
      isSteer,
      files: files && (await Promise.all(files.map((file) => this.store(file)))),
      tools,
      replaces,
      pageValues: page,
      outputSchema: output,
    });
    return this.view(this.logged.turnOf(messageId));
  };

  approve: TestChat['approve'] = async (gateId, options = {}) => {
    const { always, ...decision } = checked(approval, options, 'options of approve');
    return this.decide(gateId, always ? 'approved_always' : 'approved', decision);
  };

  deny: TestChat['deny'] = async (gateId, options = {}) =>
    this.decide(gateId, 'denied', checked(denial, options, 'options of deny'));

  answer: TestChat['answer'] = async (callId, answer) => {
    const given = checked(result, answer, 'result');
    const started = this.logged.last(
      'ActionStarted',
      ({ data }) => data.call_id === callId && data.wait !== undefined,
    );
    if (!started)
      throw new Error(`No call that waits has the id ${callId}. Take one from a turn's \`waiting\`.`);
    const supplied = 'error' in given ? given : { output: outputText(given.output) };
    const tokenHash = started.data.callback_sha256;
    const answered = { ...this.asOwner(), atVersion: started.version, result: supplied };
    await this.carryOut(
      tokenHash
        ? { type: 'CallBack', tokenHash, ...answered }
        : { type: 'SupplyResult', callId, ...answered },
    );
    const report = this.logged.last('MessageReceived', ({ data }) => data.job?.call_id === callId);
    return this.view((report ?? started).turnid);
  };

  stop: TestChat['stop'] = async () => {
    const open = this.logged.openThread;
    if (!open) throw new Error('No turn is open, so there is none to stop.');
    const { turnid: turnId, version: atVersion } = open;
    await this.carryOut({ type: 'StopThread', ...this.asOwner(), turnId, atVersion });
    return this.view(turnId);
  };

  advance: TestChat['advance'] = async (duration) => {
    // Only the jumps count against it. Were real time to count too, '2d' would fall just short of two sleeps of a day.
    let leftMs = millisecondsOf(duration, 'advance');
    if (leftMs < 0) throw new RangeError('advance cannot move the clock back.');
    this.throwIfClosed();
    const open = this.logged.openThread;
    await this.rest();
    do {
      const jumpMs = Math.min(leftMs, await this.msUntilDue());
      this.clock.advance(jumpMs);
      leftMs -= jumpMs;
      await this.rest();
    } while (leftMs > 0);
    const moved = open ?? this.logged.last('ThreadStarted');
    if (!moved) throw new Error('No message has been sent, so nothing waits for the clock.');
    return this.view(moved.turnid);
  };

  assign: TestChat['assign'] = async (to, options = {}) => {
    if (typeof to !== 'string') throw new TypeError(`assign takes the name of an agent, or '${HUMAN}'.`);
    const operator = this.asOperator(checked(operation, options, 'options of assign'));
    const open = this.logged.openThread;
    await this.carryOut({ type: 'Assign', ...operator, agent: to === HUMAN ? undefined : to });
    return open && this.view(open.turnid);
  };

  reply: TestChat['reply'] = async (content, options = {}) => {
    if (typeof content !== 'string' || content === '') throw new TypeError('reply takes a text.');
    const operator = this.asOperator(checked(operation, options, 'options of reply'));
    const messageId = randomUUID();
    await this.carryOut({ type: 'WriteReply', ...operator, messageId, content });
    return this.view(messageId);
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
    const gate = this.logged.last('GatePaused', ({ data }) => data.gate_id === gateId);
    if (!gate) throw new Error(`No gate has the id ${gateId}. Take one from a turn's \`gates\`.`);
    const usualCaller = gate.data.approvers ? APPROVER : this.setting.owner;
    const caller = by ? this.colleague(by, APPROVER) : usualCaller;
    const decision = { gateId, resolution, reason, arguments: edited };
    await this.carryOut({ type: 'ResolveGate', ...this.asOwner(), caller, ...decision });
    return this.view(gate.turnid);
  }

  private async carryOut(command: Command): Promise<void> {
    this.throwIfClosed();
    const reply = await this.engine.handle(throughJson(command));
    if ('refused' in reply) throw new Error(`Refused (${reply.refused}): ${reply.message}`);
    await this.rest();
  }

  private async rest(): Promise<void> {
    await this.engine.runUntilRest(this.conversationId);
    if (this.isClosed) throw new Error('The chat was closed before its thread came to rest.');
    this.setting.script?.throwIfShort();
  }

  private throwIfClosed(): void {
    if (this.isClosed) throw new Error('The chat is closed.');
  }

  private async view(turnId = ''): Promise<TestTurn> {
    const { openJobs } = await this.state();
    return viewOf(turnId, throughJson(this.logged.ofTurn(turnId)), {
      bodies: this.log.bodies,
      reports: this.reports,
      hasOpenJob: (callId) => openJobs.has(callId),
    });
  }

  private state(): Promise<Conversation> {
    return this.engine.journals.use(this.conversationId, (journal) => Promise.resolve(journal.state));
  }

  /** Until the next sleep ends, or the next gate, wait or job expires. */
  private async msUntilDue(): Promise<number> {
    const state = await this.state();
    const now = this.clock.now();
    const need = needOf(state, this.setting.agents.rules, now);
    if (need.kind === 'engine') return 0;
    return need.kind === 'time' ? need.until - now : Infinity;
  }

  /** Naming the option's agent would undo a handoff, and keep a steer from the agent that is running. */
  private usualAgent(isSteer: boolean): string | undefined {
    const isHandedOver =
      this.logged.last('ConversationAssigned', ({ data }) => data.to !== HUMAN) !== undefined;
    return isHandedOver || (isSteer && this.logged.openThread) ? undefined : this.setting.agent;
  }

  private async store({ filename, mediaType: media_type, data }: TestFile): Promise<StoredFile> {
    const ref = await this.log.bodies.putBytes(this.conversationId, Buffer.from(data));
    const isText = typeof data === 'string' || media_type.startsWith('text/');
    return { id: deriveId(ref.key), filename, media_type, charset: isText ? 'utf-8' : undefined, ref };
  }

  private asOwner() {
    return { conversationId: this.conversationId, caller: this.setting.owner };
  }

  private asOperator({ by }: { by?: TestUser }) {
    return { conversationId: this.conversationId, caller: by ? this.colleague(by, OPERATOR) : OPERATOR };
  }

  private colleague(by: TestUser, { userId }: Caller): Caller {
    return endUser({ tenant: this.setting.owner.tenant, ...by }, userId);
  }
}
