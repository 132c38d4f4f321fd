import { BadRequestException } from '@nestjs/common';
import { z } from 'zod';
import { isUuid } from '@threadlog/events';
import { APPROVER_PART } from './ui-chunks';

const uiMessage = z.object({
  id: z.string().optional(),
  role: z.enum(['user', 'assistant']),
  parts: z.array(
    z.object({
      type: z.string(),
      id: z.string().optional(),
      text: z.string().optional(),
      state: z.string().optional(),
      approval: z
        .object({
          id: z.guid().toLowerCase(),
          approved: z.boolean().optional(),
          reason: z.string().nullish(),
        })
        .optional(),
    }),
  ),
});

export interface Approvals {
  answers: { gateId: string; approved: boolean; reason?: string }[];
  /** Every gate that the page has been told of. */
  knownGates: string[];
}

/** Only the last message counts. The log has the rest, and a page cannot rewrite it. */
export function readLastMessage(messages: unknown[]): { id?: string; content: string } | Approvals {
  const parsed = uiMessage.safeParse(messages.at(-1));
  if (!parsed.success) {
    throw new BadRequestException(
      'messages must end with a UI message of the user or the assistant, with its parts.',
    );
  }
  const { id, role, parts } = parsed.data;
  if (role === 'user') {
    if (parts.some(({ type }) => type === 'file'))
      throw new BadRequestException('File parts are not supported.');
    const content = parts.flatMap((part) => (part.type === 'text' && part.text) || []).join('\n\n');
    if (content.trim() === '') throw new BadRequestException('The last of messages must have text.');
    return { id, content };
  }
  const answers = parts.flatMap(({ state, approval }) =>
    state === 'approval-responded' && approval
      ? { gateId: approval.id, approved: approval.approved === true, reason: approval.reason ?? undefined }
      : [],
  );
  const othersGates = parts.flatMap(({ type, id: gateId }) =>
    type === APPROVER_PART && isUuid(gateId) ? gateId : [],
  );
  if (answers.length === 0 && othersGates.length === 0)
    throw new BadRequestException("messages must end with the user's, or with answers to approvals.");
  return { answers, knownGates: [...othersGates, ...parts.flatMap(({ approval }) => approval?.id ?? [])] };
}
