import { flatten, partition } from 'es-toolkit/array';
import { pick } from 'es-toolkit/object';
import type { BodyRef, RequestedCall, StoredFile } from '@threadlog/events';
import { argumentsTextOf, CUT_NOTES, withClosingText } from '@threadlog/turn';
import { noteOfRepeats } from './repeats';
import { actionsOf } from './state';
import type { Action, Run, Step, Thread } from './state';
import { noteOfSteps } from './tool-steps';

/** A conversation as a model sees it, in no provider's format. */
export type Message =
  | ({ role: 'user'; isSteer?: boolean; isNotes?: boolean } & TextAndFiles)
  | ({ role: 'assistant' } & Reply)
  | { role: 'tool'; results: ToolResult[] };

export interface TextAndFiles {
  text: string;
  files?: readonly StoredFile[];
}

export type Reply = Pick<Step, 'text' | 'reasoning' | 'calls'> &
  Partial<Pick<Step, 'provider' | 'model' | 'provider_metadata' | 'order' | 'provider_calls'>>;

/** A past turn is kept long, so it leaves the rest of each step behind. */
const REPLY_FIELDS = [
  'text',
  'reasoning',
  'provider',
  'model',
  'provider_metadata',
  'order',
  'provider_calls',
] as const;

/** A user's message and all that followed from it. */
export type TurnMessages = readonly Message[];

export interface ToolResult extends TextAndFiles {
  callId: string;
  name: string;
  isError: boolean;
}

/** Without it, a goal such as "every morning, send the report" reads as a request to set that up. */
const FIRING: Message = {
  role: 'user',
  text:
    '[The next message is the goal of a mission that already exists, and this is its firing. Nobody has just ' +
    'written it. Do the work once, now, and do not schedule it or create a mission for it.]',
};

/** Providers want a user's message before each reply. */
const BEFORE_PERSONS_REPLY: Message = {
  role: 'user',
  text: '[The user wrote nothing here. A person on your side had the conversation, and wrote the next reply.]',
};

/** Every call is followed by exactly one result, in the order in which the model asked. */
export function messagesOf(thread: Thread, run: Run, closingText?: string): Message[] {
  const { steps, steers, summary } = run;
  const repliesOf = (from: number, to?: number, closing?: string) =>
    flatten(
      withClosingText<Reply>(steps.slice(from, to), closing, plainReply).map((step) => ofStep(thread, step)),
    );
  const messages = openingOf(thread, run);
  let from = summary?.steps ?? 0;
  // A steer among the summarised steps follows the summary, since a user's words are never left out.
  for (const { iteration, content: text, files } of steers) {
    const to = Math.max(from, iteration - 1);
    messages.push(...repliesOf(from, to), { role: 'user', text, isSteer: true, ...(files && { files }) });
    from = to;
  }
  return [...messages, ...repliesOf(from, undefined, closingText)];
}

function ofStep(thread: Thread, step: Reply): Message[] {
  const actions = actionsOf(thread, step);
  const results: Message[] = actions.length > 0 ? [{ role: 'tool', results: actions.map(resultOf) }] : [];
  return [{ ...pick(step, REPLY_FIELDS), role: 'assistant', calls: actions.map(callOf) }, ...results];
}

function openingOf(thread: Thread, run: Run): Message[] {
  const message = run.parentCallId ? undefined : thread.message;
  if (message?.reply !== undefined) return [BEFORE_PERSONS_REPLY];
  const files = message?.files;
  const isFiring = Boolean(message?.mission_chain?.length) && !message?.job;
  const text = run.summary
    ? `${run.input}\n\n[Notes on what you have done for this message so far]\n${run.summary.text}`
    : run.input;
  return [...(isFiring ? [FIRING] : []), { role: 'user', text, ...(files && { files }) }];
}

export function filesOf(message: Message): readonly StoredFile[] {
  if (message.role === 'tool') return flatten(message.results.map(({ files }) => files ?? []));
  return message.role === 'user' ? (message.files ?? []) : [];
}

/** Any file but a text. */
export const isMedia = ({ charset }: StoredFile) => charset === undefined;

export const describeFile = ({ filename, media_type }: Pick<StoredFile, 'filename' | 'media_type'>) =>
  filename ? `${JSON.stringify(filename)} (${media_type})` : `of type ${media_type}`;

/** Each file that `goes` becomes a line of text that says why. */
export function withFilesLeftOut(
  messages: readonly Message[],
  why: string,
  goes: (file: StoredFile) => boolean = () => true,
): Message[] {
  const without = <Holder extends TextAndFiles>(holder: Holder): Holder => {
    const [gone, files] = partition(holder.files ?? [], goes);
    if (gone.length === 0) return holder;
    const notes = gone.map((file) => `[The file ${describeFile(file)} is left out: ${why}]`);
    return { ...holder, files, text: [...notes, holder.text].filter(Boolean).join('\n') };
  };
  return messages.map((message) => {
    if (message.role === 'tool') return { ...message, results: message.results.map(without) };
    return message.role === 'user' ? without(message) : message;
  });
}

export const isSteer = (message: Message) => message.role === 'user' && message.isSteer === true;

/** From the last user message on that began a turn. */
export const currentTurn = (messages: readonly Message[]) =>
  messages.slice(messages.findLastIndex((message) => message.role === 'user' && !message.isSteer));

function callOf({ call, laterArguments }: Action): RequestedCall {
  if (laterArguments === undefined) return call;
  return { ...call, arguments_text: argumentsTextOf({ askedText: call.arguments_text, laterArguments }) };
}

export function plainReply(text: string): Message & Reply {
  return { role: 'assistant', text, reasoning: [], calls: [] };
}

export const noteOfTruncation = (whole?: BodyRef) =>
  whole ? `\n[Truncated: this is only the beginning of an output of ${whole.bytes} bytes]` : '';

function noteOfAttachments({ attachments }: Action): string {
  if (!attachments) return '';
  return `\n[The user was given as downloads: ${attachments.map(({ file }) => describeFile(file)).join(', ')}]`;
}

function resultOf(action: Action): ToolResult {
  const { call, gate, laterArguments, result } = action;
  const named = { callId: call.call_id, name: call.action_name };
  if (!result) return { ...named, text: 'No result was recorded for this call.', isError: true };
  const edit = gate?.isEdited
    ? `[The approver changed the arguments to ${JSON.stringify(laterArguments)}]\n`
    : '';
  const reason = gate?.reason ? `[The approver's reason: ${gate.reason}]\n` : '';
  const after = noteOfAttachments(action) + noteOfRepeats(action);
  if ('error' in result)
    return { ...named, text: edit + reason + result.error + noteOfSteps(action) + after, isError: true };
  const cut = noteOfTruncation(result.ref);
  const unfinished = result.cutBy ? `\n[${CUT_NOTES[result.cutBy]}]` : '';
  const { output, files } = result;
  return {
    ...named,
    text: edit + reason + output + cut + unfinished + after,
    isError: false,
    ...(files && { files }),
  };
}
