import { memoize } from 'es-toolkit/function';
import { z } from 'zod';
import { eventDefinitions } from './definitions';
import type { bodyRef, failureReason, note, resolution, storedFile, usage } from './definitions';

export const SCHEMA_VERSION = 1;

export type EventType = keyof typeof eventDefinitions;
export type EventData<Type extends EventType> = z.infer<(typeof eventDefinitions)[Type]>;
export type BodyRef = z.infer<typeof bodyRef>;
export type StoredFile = z.infer<typeof storedFile>;
export type NotePointer = z.infer<typeof note>;
export type Note = NotePointer & { text: string };
export type FileKind = Omit<StoredFile, 'id' | 'ref'>;
export type Wait = EventData<'ActionWaiting'>['wait'];
export type ClientTool = NonNullable<EventData<'MessageReceived'>['client_tools']>[number];
export type Usage = z.infer<typeof usage>;
export type FailureReason = z.infer<typeof failureReason>;
export type Resolution = z.infer<typeof resolution>;
export type RequestedCall = EventData<'StepCompleted'>['calls'][number];
export type Reasoning = EventData<'StepCompleted'>['reasoning'][number];

/** A fact that has no place in the log yet. */
export type Draft<Type extends EventType = EventType> = {
  [T in Type]: { type: T; turnid?: string; data: EventData<T> };
}[Type];

export const envelope = z.object({
  specversion: z.literal('1.0'),
  id: z.guid(),
  source: z.string().min(1),
  type: z.string().min(1),
  subject: z.guid().describe("The conversation's id."),
  time: z.iso.datetime({ offset: true }),
  version: z.int().positive().describe('Counts from 1 in each conversation, with no holes.'),
  schemaversion: z.int().positive(),
  turnid: z.guid().optional().describe("The thread's id."),
  userid: z.string().describe("The conversation's owner."),
  tenant: z.string().optional().describe("The owner's tenant."),
  hidden: z.boolean().optional().describe('True on `ConversationHidden` and on every event after it.'),
  data: z.unknown(),
});

/** An event of any type, also one from a later release. */
export type Envelope = z.infer<typeof envelope>;

export type ThreadlogEvent<Type extends EventType = EventType> = Omit<Envelope, 'type' | 'data'> &
  Draft<Type>;

export const EVENT_TYPES = Object.keys(eventDefinitions) as EventType[];

export function isKnownEvent(event: Envelope): event is ThreadlogEvent {
  return Object.hasOwn(eventDefinitions, event.type);
}

export const isImported = (event: Envelope) => event.source === '/threadlog/import';

/** A fork has copied it from another conversation. While its last event is one, a fork is not whole, and nobody's to use. */
export const isCopy = ({ source }: Pick<Envelope, 'source'>) => source === '/threadlog/fork';

/** The agent of every turn that was imported from a transcript. */
export const IMPORTED_AGENT = 'imported';

/** In place of an agent's name, where a person has the conversation. */
export const HUMAN = 'human';

/** The `thread_type` of a conversation that lasts for one round of a page's suggestions. No list has it. */
export const SUGGESTIONS = 'suggestions';

export type ToolStepEvent = 'ToolStepStarted' | 'ToolStepCompleted' | 'ToolStepFailed';

export type ThreadEnd = 'ThreadCompleted' | 'ThreadFailed' | 'ThreadStopped';

export const endsThread = <Event extends { type: string }>(
  event: Event,
): event is Event & { type: ThreadEnd } =>
  event.type === 'ThreadCompleted' || event.type === 'ThreadFailed' || event.type === 'ThreadStopped';

/** Every event is checked as it is appended and as it is read, so each schema is compiled at its first use. */
const compiled = memoize((schema: z.ZodType) => z.compile(schema));

/** Says why a value cannot be read as an event, without quoting its content. */
export function eventProblem(value: unknown): string | undefined {
  const issues = firstIssue(envelope, value);
  if (issues) return describeIssues(issues, 'the event');
  const event = value as Envelope;
  if (event.schemaversion > SCHEMA_VERSION) {
    return `its schema is v${event.schemaversion} and this build reads up to v${SCHEMA_VERSION}; upgrade Threadlog`;
  }
  if (!isKnownEvent(event)) return undefined;
  const inData = firstIssue(eventDefinitions[event.type], event.data);
  return inData && describeIssues(inData, '', ['data']);
}

/** Parsing makes a copy of the value, so only one that is at fault is parsed. */
function firstIssue(schema: z.ZodType, value: unknown): z.core.$ZodIssue[] | undefined {
  return z.validate(compiled(schema), value) ? undefined : schema.safeParse(value).error?.issues.slice(0, 1);
}

/** Each mistake after its path, or after `whole` if it has none. */
export function describeIssues(issues: z.core.$ZodIssue[], whole: string, within: string[] = []): string {
  const described = issues.map((issue) => {
    const { message } = (issue.code === 'invalid_key' && issue.issues[0]) || issue;
    return `${[...within, ...issue.path].join('.') || whole}: ${message}`;
  });
  return described.join('; ');
}

/** True for an event after which an engine may have work that no engine knows of. */
export function wakesEngine(event: ThreadlogEvent): boolean {
  if (isCopy(event)) return false;
  if (event.type === 'MessageReceived') return !event.data.external;
  if (event.type === 'ActionExecuted' || event.type === 'ActionFailed')
    return event.data.supplied_by !== undefined;
  if (event.type === 'ConversationAssigned') return event.data.assigned_by !== undefined;
  return WAKING_TYPES.has(event.type);
}

const WAKING_TYPES = new Set<EventType>([
  'GateResolved',
  'ThreadStopRequested',
  'ThreadReleased',
  'ActionSleeping',
  'HoldReleased',
  'ConversationHidden',
  'ConversationErased',
]);

/** What every event about a call says of it. */
export type CallFields = Pick<
  EventData<'ActionStarted'>,
  'call_id' | 'action_name' | 'execution_id' | 'agent' | 'iteration'
>;
