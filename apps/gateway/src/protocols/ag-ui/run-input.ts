// A client sends its whole thread with each run. Only what is new in it is read; the log has the rest.
import { BadRequestException } from '@nestjs/common';
import { z } from 'zod';
import type { Shape } from '@threadlog/api';
import { describeIssues } from '@threadlog/events';
import type { PageMessage, PageOffer } from '@threadlog/events';
import { asParagraphs, isObject } from '@threadlog/turn';
import type { PageAnswers } from '../../conversations/chats';
import { asksToSteer, valuesOfChat } from '../../conversations/message-json';
import { grantIn, offerOf } from '../../conversations/page-tools';
import type { Upload } from '../../conversations/uploads';

const part = z.object({
  type: z.string(),
  text: z.string().optional(),
  source: z.object({ type: z.string(), value: z.string(), mimeType: z.string().optional() }).optional(),
  metadata: z.object({ filename: z.string().optional() }).optional().catch(undefined),
});
const message = z.object({
  id: z.string(),
  role: z.string(),
  content: z
    .union([z.string(), z.array(part)])
    .optional()
    .catch(undefined),
  toolCalls: z.array(z.object({ id: z.string() })).nullish(),
  toolCallId: z.string().optional(),
  error: z.string().nullish(),
  metadata: z.unknown().optional(),
});
const approval = z.object({
  approved: z.boolean(),
  reason: z.string().nullish(),
  editedArgs: z.custom<Record<string, unknown>>(isObject, 'expected an object').nullish(),
});

/** What an interrupt asks for. */
export const APPROVAL_SCHEMA = {
  type: 'object',
  properties: { approved: { type: 'boolean' }, reason: { type: 'string' }, editedArgs: { type: 'object' } },
  required: ['approved'],
};

const COPILOTKIT_FIELD = '__copilotkitRequestId';

type Message = z.output<typeof message>;
type RunDto = Shape<'AgUiRunDto'>;

/** What the client has of the turn that a run follows. */
export interface Held {
  /** The text of each message, by its id. */
  texts: ReadonlyMap<string, string>;
  calls: ReadonlySet<string>;
  results: ReadonlySet<string>;
}

export interface RunInput {
  /** Set if the thread ends with the user's message. */
  sent?: {
    content: string;
    uploads: Upload[];
    page: PageMessage;
    agent?: string;
    isSteer?: boolean;
    tools?: string[];
  } & ReturnType<typeof valuesOfChat>;
  /** Set if it answers an interrupt or a call. */
  answers?: PageAnswers;
  /** It has nothing of the thread, and asks for nothing else. */
  isEmpty: boolean;
  /** Since the user's last message. */
  held: Held;
  /** In the whole thread, for a turn that may have begun before that message, which then steered it. */
  heldWithEarlier: () => Held;
}

export function readRunInput(fields: RunDto): RunInput {
  const userPlaces = fields.messages.flatMap((given, index) =>
    isObject(given) && given.role === 'user' ? index : [],
  );
  const lastUser = userPlaces.at(-1) ?? -1;
  const read = (from: number, until?: number) =>
    fields.messages.slice(from, until).map((given, index) => readMessage(given, from + index));
  const since = read(lastUser + 1).filter(({ role }) => ['assistant', 'tool', 'reasoning'].includes(role));
  const [asked] = lastUser >= 0 && since.length === 0 ? read(lastUser, lastUser + 1) : [];
  // Results that stand directly before a new message were given, and perhaps never sent.
  const before = asked ? read((userPlaces.at(-2) ?? -1) + 1, lastUser) : since;
  const answers = answersIn(
    before.slice(before.findLastIndex(({ role }) => role === 'assistant') + 1),
    before,
    fields,
  );
  const sent = asked && toSent(asked, fields);
  return {
    sent,
    answers: answers && { ...answers, hasMovedOn: sent && !sent.isSteer },
    isEmpty: !asked && !answers && since.length === 0,
    held: heldIn(since),
    heldWithEarlier: () => heldInThread(fields.messages),
  };
}

const readable = (messages: unknown[]) => messages.flatMap((given) => message.safeParse(given).data ?? []);

export const heldInThread = (messages: unknown[]) => heldIn(readable(messages));

/** What the user and the agent have said, as the client has it. */
export function spokenIn(messages: unknown[]): { role: string; text: string }[] {
  return readable(messages)
    .map(({ role, content }) => ({ role, text: textOf(content) }))
    .filter(({ role, text }) => ['user', 'assistant'].includes(role) && text !== '');
}

function offerIn({ tools = [], context = [] }: RunDto): PageOffer {
  return offerOf(tools, context.map(({ description, value }) => `${description}: ${value}`).join('\n'));
}

function heldIn(messages: Message[]): Held {
  return {
    texts: new Map(messages.map(({ id, content }) => [id, textOf(content)])),
    calls: new Set(messages.flatMap(({ toolCalls }) => toolCalls?.map(({ id }) => id) ?? [])),
    results: new Set(messages.flatMap(({ toolCallId }) => toolCallId ?? [])),
  };
}

function readMessage(given: unknown, index: number): Message {
  const { data, error } = message.safeParse(given);
  if (data) return data;
  throw new BadRequestException(describeIssues(error.issues.slice(0, 1), '', [`messages[${index}]`]));
}

function textOf(content: Message['content'] = ''): string {
  return typeof content === 'string' ? content : asParagraphs(content);
}

/** `latest` are the messages after the agent's last, and `ofTurn` all of that turn. */
function answersIn(latest: Message[], ofTurn: Message[], fields: RunDto): PageAnswers | undefined {
  const decisions = (fields.resume ?? []).map(toDecision);
  const callId = latest.find(({ role }) => role === 'tool')?.toolCallId;
  if (decisions.length === 0 && callId === undefined) return undefined;
  const results = ofTurn.flatMap(({ role, toolCallId, content, error }) =>
    role === 'tool' && toolCallId !== undefined
      ? { callId: toolCallId, result: error ? { error } : { output: textOf(content) } }
      : [],
  );
  return { decisions, results, gateId: decisions[0]?.gateId, callId, offer: offerWithAnswers(fields) };
}

/** A client sends an empty list for what its caller leaves out. CopilotKit leaves nothing out, so it means them. */
function offerWithAnswers(fields: RunDto): PageOffer | undefined {
  const { context, tools } = offerIn(fields);
  if (isObject(fields.forwardedProps) && COPILOTKIT_FIELD in fields.forwardedProps)
    return { context: context ?? '', tools: tools ?? [] };
  return (context ?? tools) ? { context, tools } : undefined;
}

function toDecision(
  { interruptId: gateId, status, payload }: NonNullable<RunDto['resume']>[number],
  index: number,
): PageAnswers['decisions'][number] {
  if (status === 'cancelled') return { gateId, resolution: 'cancelled' };
  const { data } = approval.safeParse(payload);
  if (!data)
    throw new BadRequestException(
      `resume[${index}].payload must be {approved: true or false, reason?, editedArgs?}.`,
    );
  const { approved, reason, editedArgs } = data;
  return {
    gateId,
    resolution: approved ? 'approved' : 'denied',
    reason: reason ?? undefined,
    arguments: editedArgs ?? undefined,
  };
}

function toSent({ id, content, metadata: ofMessage }: Message, fields: RunDto): RunInput['sent'] {
  const { resume = [], forwardedProps } = fields;
  const parts = Array.isArray(content) ? content : [];
  const uploads = parts.flatMap(({ type, source, metadata }, index): Upload | [] => {
    if (type === 'text') return [];
    const field = `Part ${index + 1} of the message`;
    const urlType = /^data:([^,]*);base64,/i.exec(source?.value ?? '')?.[1];
    if (!source || (source.type !== 'data' && urlType === undefined))
      throw new BadRequestException(
        `${field} must have its data in base64. Other sources are not supported.`,
      );
    return {
      field,
      mediaType: source.mimeType ?? urlType ?? '',
      filename: metadata?.filename,
      data: source.value,
    };
  });
  const props: Record<string, unknown> = {
    page: fields.page,
    metadata: fields.metadata,
    ...(isObject(forwardedProps) && forwardedProps),
  };
  const { agent } = props;
  if (agent !== undefined && typeof agent !== 'string')
    throw new BadRequestException('forwardedProps.agent must be a string.');
  const page: PageMessage = {
    id,
    // A run that resumes goes on with its turn, even if the client kept none of that turn's messages.
    intent: resume.length > 0 ? 'send' : 'rerun',
    ...offerIn(fields),
  };
  const isSteer = asksToSteer(props);
  const values = valuesOfChat(props, ['agent', COPILOTKIT_FIELD], ofMessage);
  return { content: textOf(content), uploads, page, agent, isSteer, tools: grantIn(props.tools), ...values };
}
