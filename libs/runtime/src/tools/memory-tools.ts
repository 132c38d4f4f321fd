import { z } from 'zod';
import { LIMITS } from '@threadlog/events';
import { ownTool } from './own-tool';
import type { Tool } from './tool';

const REMEMBER = {
  name: 'remember',
  description:
    'Keeps a note about the user for their later conversations: one lasting fact or preference, in a sentence that ' +
    'stands by itself. Do not keep secrets, or what a note says already. To change a note, forget it first.',
};

const FORGET = {
  name: 'forget',
  description: 'Removes a note about the user that is wrong or outdated, or that they ask you to forget.',
};

/** No result repeats a note, and `forget` takes no text, since that would copy it into another conversation. */
export function memoryTools(): Promise<Tool[]> {
  return Promise.all([
    ownTool(
      REMEMBER,
      z.object({ text: z.string().trim().min(1).max(LIMITS.noteCharacters) }),
      async ({ text }, { notes, caller, context }) => {
        const note = { id: context.idempotencyKey, conversation_id: context.conversationId, text };
        return { id: await notes.add(caller, note) };
      },
    ),
    ownTool(
      FORGET,
      z.object({ id: z.string().describe("The note's id.") }),
      async ({ id }, { notes, caller }) =>
        // It is no failure, since a call that runs again after a crash finds the note gone.
        (await notes.remove(caller, id))
          ? { forgotten: true }
          : { forgotten: false, reason: 'No note has this id.' },
    ),
  ]);
}
