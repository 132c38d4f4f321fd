import { flatten, partition } from 'es-toolkit/array';
import { pick } from 'es-toolkit/object';
import type { RequestedCall, StoredFile } from '@threadlog/events';
import { argumentsTextOf, CUT_NOTES, withClosingText } from '@threadlog/turn';
import { noteOfRepeats } from './repeats';
import { actionsOf } from './state';
import type { Action, Run, Step, Thread } from './state';

/** A conversation as a model sees it, in no provider's format. */
export type Message =
  | ({ role: 'user' } & TextAndFiles)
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

/** Every call is followed by exactly one result, in the order in which the model asked. */
export function messagesOf(thread: Thread, run: Run, closingText?: string): Message[] {
  const steps = withClosingText<Reply>(run.steps.slice(run.summary?.steps), closingText, plainReply);
  const replies = steps.map((step): Message[] => {
    const actions = actionsOf(thread, step);
    const results: Message[] = actions.length > 0 ? [{ role: 'tool', results: actions.map(resultOf) }] : [];
    return [{ ...pick(step, REPLY_FIELDS), role: 'assistant', calls: actions.map(callOf) }, ...results];
  });
  const files = run.parentCallId ? undefined : thread.message?.files;
  const isFiring = !run.parentCallId && thread.missionChain.length > 0;
  const text = run.summary
    ? `${run.input}\n\n[Notes on what you have done for this message so far]\n${run.summary.text}`
    : run.input;
  return [
    ...(isFiring ? [FIRING] : []),
    { role: 'user', text, ...(files && { files }) },
    ...flatten(replies),
  ];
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

/** From the last user message on. */
export const currentTurn = (messages: readonly Message[]) =>
  messages.slice(messages.findLastIndex(({ role }) => role === 'user'));

function callOf({ call, laterArguments }: Action): RequestedCall {
  if (laterArguments === undefined) return call;
  return { ...call, arguments_text: argumentsTextOf({ askedText: call.arguments_text, laterArguments }) };
}

export function plainReply(text: string): Message & Reply {
  return { role: 'assistant', text, reasoning: [], calls: [] };
}

function resultOf(action: Action): ToolResult {
  const { call, gate, laterArguments, result } = action;
  const named = { callId: call.call_id, name: call.action_name };
  if (!result) return { ...named, text: 'No result was recorded for this call.', isError: true };
  const edit = gate?.isEdited
    ? `[The approver changed the arguments to ${JSON.stringify(laterArguments)}]\n`
    : '';
  const reason = gate?.reason ? `[The approver's reason: ${gate.reason}]\n` : '';
  const repeats = noteOfRepeats(action);
  if ('error' in result) return { ...named, text: edit + reason + result.error + repeats, isError: true };
  const cut = result.ref
    ? `\n[Truncated: this is only the beginning of an output of ${result.ref.bytes} bytes]`
    : '';
  const unfinished = result.cutBy ? `\n[${CUT_NOTES[result.cutBy]}]` : '';
  const { output, files } = result;
  return {
    ...named,
    text: edit + reason + output + cut + unfinished + repeats,
    isError: false,
    ...(files && { files }),
  };
}
