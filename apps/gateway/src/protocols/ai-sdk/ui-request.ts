// Only the message that a request is about is read. The log has the rest, and a page cannot rewrite it.
import { BadRequestException } from '@nestjs/common';
import { z } from 'zod';
import type { Shape } from '@threadlog/api';
import { isUuid, LIMITS } from '@threadlog/events';
import type { PageMessage } from '@threadlog/events';
import { asParagraphs, isObject } from '@threadlog/turn';
import type { FollowedTurn } from '@threadlog/turn';
import { compact } from 'es-toolkit/array';
import type { PageAnswers } from '../../conversations/chats';
import { outputOf } from '../../conversations/results';
import { APPROVER_PART } from './ui-chunks';
import type { HeldParts } from './ui-chunks';

const uiPart = z.object({
  type: z.string(),
  id: z.string().optional(),
  text: z.string().optional(),
  url: z.string().optional(),
  mediaType: z.string().optional(),
  filename: z.string().nullish(),
  toolCallId: z.string().optional(),
  providerExecuted: z.boolean().nullish(),
  state: z.string().optional(),
  output: z.unknown().optional(),
  preliminary: z.boolean().nullish(),
  errorText: z.string().nullish(),
  approval: z
    .object({ id: z.guid().toLowerCase(), approved: z.boolean().optional(), reason: z.string().nullish() })
    .optional(),
});
const uiMessage = z.object({
  id: z.string().optional(),
  role: z.enum(['user', 'assistant']),
  parts: z.array(uiPart),
  metadata: z.unknown().optional(),
});

export type UiPart = z.output<typeof uiPart>;

export interface UserMessage {
  content: string;
  fileParts: UiPart[];
  metadata: unknown;
  /** Absent for a message without an id. */
  page?: PageMessage;
  /** The answers in the message before it, which the page had not sent yet. */
  unsentAnswers?: UiAnswers;
}

export interface UiAnswers extends PageAnswers {
  /** Every gate and call that the page has been asked about, given the turn. */
  knownAsks: (turn: FollowedTurn) => string[];
  held: HeldParts;
}

export function readRequest({ messages, trigger, messageId }: Shape<'UiChatDto'>): UserMessage | UiAnswers {
  const named = messages.findLast(
    (message) => isObject(message) && message.role === 'assistant' && message.id === messageId,
  );
  const isAboutNamed = messageId !== undefined && trigger !== 'regenerate-message';
  const parsed = uiMessage.safeParse((isAboutNamed && named) || messages.at(-1));
  if (!parsed.success)
    throw new BadRequestException(
      'messages must end with a UI message of the user or the assistant, with its parts.',
    );
  const { id, role, parts, metadata } = parsed.data;
  if (role === 'assistant') {
    const answers = answersIn(parts);
    if (answers) return answers;
    throw new BadRequestException(
      "messages must end with the user's, or with answers to approvals or to calls.",
    );
  }

  const content = asParagraphs(parts.filter(({ type }) => type === 'text'));
  const fileParts = parts.filter(({ type }) => type === 'file');
  if (content.trim() === '' && fileParts.length === 0)
    throw new BadRequestException('The last of messages must have text or a file.');
  if (fileParts.length > LIMITS.files)
    throw new BadRequestException(`A message may have at most ${LIMITS.files} files.`);
  const { data: before } = uiMessage.safeParse(messages.at(-2));
  const previous = before?.role === 'assistant' ? before : undefined;
  const intent = trigger === 'regenerate-message' ? 'regenerate' : messageId === id ? 'edit' : 'send';
  const unsent = previous && answersIn(previous.parts);
  return {
    content,
    fileParts,
    metadata,
    page:
      id === undefined
        ? undefined
        : { id, intent, previousTurnId: isUuid(previous?.id) ? previous.id : undefined },
    unsentAnswers: unsent && unsent.decisions.length + unsent.results.length > 0 ? unsent : undefined,
  };
}

const hasResult = ({ state, preliminary }: UiPart) =>
  (state === 'output-available' && !preliminary) || state === 'output-error';

function answersIn(parts: UiPart[]): UiAnswers | undefined {
  const decisions = parts.flatMap(({ state, approval }): PageAnswers['decisions'] => {
    if (state !== 'approval-responded' || !approval) return [];
    return [
      {
        gateId: approval.id,
        resolution: approval.approved ? 'approved' : 'denied',
        reason: approval.reason ?? undefined,
      },
    ];
  });
  const results = parts.flatMap((part) => {
    const { toolCallId: callId, providerExecuted, state, output, errorText } = part;
    if (callId === undefined || providerExecuted || !hasResult(part)) return [];
    return { callId, result: state === 'output-error' ? { error: errorText ?? '' } : outputOf(output) };
  });
  const othersGates = parts.flatMap(({ type, id }) => (type === APPROVER_PART && isUuid(id) ? id : []));
  if (decisions.length + results.length + othersGates.length === 0) return undefined;

  const gates = [...othersGates, ...parts.flatMap(({ approval }) => approval?.id ?? [])];
  const isStillWithProvider = (part: UiPart) => part.providerExecuted && !hasResult(part);
  const seenCalls = compact(
    parts.filter((part) => !isStillWithProvider(part)).map(({ toolCallId }) => toolCallId),
  );
  return {
    decisions,
    results,
    gateId: decisions[0]?.gateId ?? othersGates[0],
    callId: results[0]?.callId,
    knownAsks: ({ calls }) => [...gates, ...seenCalls.filter((id) => calls.get(id)?.wait?.kind === 'client')],
    held: {
      calls: new Set(compact(parts.map(({ toolCallId }) => toolCallId))),
      fileUrls: new Set(compact(parts.map(({ url }) => url))),
    },
  };
}
