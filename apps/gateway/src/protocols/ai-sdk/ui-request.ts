import { BadRequestException } from '@nestjs/common';
import { z } from 'zod';

const uiMessage = z.object({
  id: z.string().optional(),
  role: z.enum(['user', 'assistant']),
  parts: z.array(
    z.object({
      type: z.string(),
      text: z.string().optional(),
      state: z.string().optional(),
      approval: z.object({ id: z.guid().toLowerCase(), approved: z.boolean().optional() }).optional(),
    }),
  ),
});

export interface Approvals {
  answers: { gateId: string; approved: boolean }[];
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
      ? { gateId: approval.id, approved: approval.approved === true }
      : [],
  );
  if (answers.length === 0)
    throw new BadRequestException("messages must end with the user's, or with answers to approvals.");
  return { answers, knownGates: parts.flatMap(({ approval }) => approval?.id ?? []) };
}
