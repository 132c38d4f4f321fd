import type { Attributes } from '@opentelemetry/api';
import { clamp, sum, sumBy } from 'es-toolkit/math';
import { LRUCache } from 'lru-cache';
import { endsThread, firstBytes, isKnownEvent } from '@threadlog/events';
import type { EventData, ThreadlogEvent } from '@threadlog/events';
import { DamagedLogError, positionOf, sharedInstructions, START } from '@threadlog/log';
import type { Log, Position, StoredEvent } from '@threadlog/log';
import { evolve, newConversation } from '@threadlog/runtime';
import type { Conversation, Run, Thread } from '@threadlog/runtime';
import { newestWithin } from './input-messages';
import { contextOfStep, contextOfSummary, MOST_TURNS, withLatestTurns } from './step-context';
import type { StepContext } from './step-context';

/** The input of the model calls that one event tells of. */
export interface ChatInput {
  step: Attributes;
  summary?: Attributes;
}

/** By the event's id. */
export type ChatInputsOfTurn = ReadonlyMap<string, ChatInput>;

/** A conversation as far as it has been exported. */
interface Known {
  position: Position;
  conversation: Conversation;
  /** By hash, the latest parts of instructions that are its own. The log has each text only once. */
  instructions: LRUCache<string, string>;
  /** Of the events of each turn that `conversation` still holds. */
  turnBytes: number[];
}

/** Each span repeats most of the one before it, so those of a long turn share the turn's room. */
const INPUT_BYTES = { ofTurn: 2 * 1024 * 1024, mostOfSpan: 64 * 1024, leastOfSpan: 2 * 1024 };
const INSTRUCTIONS_BYTES = INPUT_BYTES.mostOfSpan / 2;
const MOST_INSTRUCTIONS = 64;
const KEPT_BYTES = 64 * 1024 * 1024;
/** A state has an id or two for each event, also of the turns that it no longer holds. */
const BYTES_PER_EVENT = 64;

/** Works out what each model call of a turn was given. It keeps conversations' states, so that each event is read once. */
export class ChatInputs {
  private readonly known = new LRUCache<string, Known>({ maxSize: KEPT_BYTES, sizeCalculation: bytesOf });
  private readonly shared = new LRUCache<string, string>({ max: MOST_INSTRUCTIONS });

  constructor(private readonly log: Pick<Log, 'readUpTo' | 'state'>) {}

  /** `events` are those of the turn that `end` ends. Call `keep` once it is exported: until then it may come again. */
  async of(end: StoredEvent, events: readonly ThreadlogEvent[]) {
    const { before, unread } = await this.readUpTo(end);
    const { instructions } = before;
    const room = roomOfSpan(events);
    const inputs = new Map<string, ChatInput>();
    const turnBytes = [...before.turnBytes];
    let bytesOfTurn = 0;
    let { conversation } = before;
    for (const { event, bytes } of unread) {
      if (isKnownEvent(event)) {
        const parts = event.type === 'StepCompleted' ? (event.data.instructions ?? []) : [];
        for (const { sha256, text } of parts)
          if (text !== undefined) instructions.set(sha256, firstBytes(text, INSTRUCTIONS_BYTES));
        const input = event.turnid === end.event.turnid ? inputAt(conversation, event, room) : undefined;
        if (input) {
          Object.assign(input.step, ofInstructions(await this.textsOf(parts, instructions), room));
          inputs.set(event.id, input);
        }
      }
      conversation = withLatestTurns(evolve(conversation, event));
      bytesOfTurn += bytes;
      if (isKnownEvent(event) && endsThread(event)) {
        turnBytes.push(bytesOfTurn);
        bytesOfTurn = 0;
      }
    }
    const after = {
      position: positionOf(end),
      conversation,
      instructions,
      turnBytes: turnBytes.slice(-MOST_TURNS),
    };
    const keep = () => {
      if (!conversation.erased) this.known.set(end.conversationId, after);
    };
    return { inputs, keep };
  }

  forget(conversationId: string): void {
    this.known.delete(conversationId);
  }

  private async readUpTo(end: StoredEvent): Promise<{ before: Known; unread: StoredEvent[] }> {
    const known = this.known.get(end.conversationId);
    // A dead letter may come again after later turns.
    if (known && known.position.version < end.event.version) {
      try {
        return { before: known, unread: await this.log.readUpTo(end, known.position) };
      } catch (error) {
        // A log that has lost its end no longer has that position.
        if (!(error instanceof DamagedLogError)) throw error;
      }
    }
    const instructions = new LRUCache<string, string>({ max: MOST_INSTRUCTIONS });
    const before = {
      position: START,
      conversation: newConversation(end.conversationId),
      instructions,
      turnBytes: [],
    };
    return { before, unread: await this.log.readUpTo(end, START) };
  }

  private async textsOf(parts: InstructionsParts, own: Known['instructions']): Promise<string[]> {
    const texts = await Promise.all(
      parts.map(async ({ sha256 }) => own.get(sha256) ?? this.sharedText(sha256)),
    );
    return texts.filter((text) => text !== undefined);
  }

  private async sharedText(sha256: string): Promise<string | undefined> {
    const text = this.shared.get(sha256) ?? (await sharedInstructions(this.log.state, sha256));
    this.shared.set(sha256, text);
    return text;
  }
}

type InstructionsParts = NonNullable<EventData<'StepCompleted'>['instructions']>;

const bytesOf = ({ position, turnBytes, instructions }: Known) =>
  position.version * BYTES_PER_EVENT +
  sum(turnBytes) +
  sumBy([...instructions.values()], ({ length }) => length);

function roomOfSpan(events: readonly ThreadlogEvent[]): number {
  const spans = sumBy(events, ({ type, data }) => {
    const answers = type === 'StepCompleted' || type === 'ContextCompacted' ? 1 : 0;
    return answers + ('failed_requests' in data ? (data.failed_requests?.length ?? 0) : 0);
  });
  return clamp(Math.floor(INPUT_BYTES.ofTurn / spans), INPUT_BYTES.leastOfSpan, INPUT_BYTES.mostOfSpan);
}

/** `conversation` is the state before `event`. */
function inputAt(conversation: Conversation, event: ThreadlogEvent, room: number): ChatInput | undefined {
  const { thread } = conversation;
  const run = thread && runThatAsked(thread, event);
  if (!thread || !run) return undefined;
  const step = ofContext(contextOfStep(conversation, thread, run), room);
  if (event.type !== 'ContextCompacted') return { step };
  return { step, summary: ofContext(contextOfSummary(conversation, thread, run, event.data), room) };
}

/** A recorded loop does not say what its members were asked, so the thread has no run for them. */
function runThatAsked({ runs }: Thread, event: ThreadlogEvent): Run | undefined {
  switch (event.type) {
    case 'StepCompleted':
    case 'StepWaiting':
    case 'ContextCompacted':
      return runs.find(({ executionId }) => executionId === event.data.execution_id);
    case 'ActionFailed':
      return runs.find(({ parentCallId }) => parentCallId === event.data.call_id);
    default:
      return endsThread(event) ? runs[0] : undefined;
  }
}

function ofContext(context: StepContext, room: number): Attributes {
  const { json, isCut } = newestWithin(context.messages, room);
  return { 'gen_ai.input.messages': json, 'threadlog.input.is_cut': isCut || context.isCut || undefined };
}

function ofInstructions(texts: string[], room: number): Attributes {
  if (texts.length === 0) return {};
  const content = firstBytes(texts.join('\n\n'), Math.floor(room / 2));
  return { 'gen_ai.system_instructions': JSON.stringify([{ type: 'text', content }]) };
}
