// A page's context and tools come with its message, and anew with each of its answers.
import type { EventData, PageOffer } from '@threadlog/events';
import { isSameJson } from '@threadlog/turn';
import { changeAction } from './change-thread';
import type { Action, Thread } from './state';

type NewPage = EventData<'ActionExecuted'>['new_page'];

/** Undefined if the turn has just these, so that a page that stays as it is adds nothing to the log. */
export function newPageOf({ message }: Thread, offer: PageOffer | undefined): NewPage {
  if (!offer) return undefined;
  const { page_context: context = '', client_tools: tools = [] } = message ?? {};
  const page = { page_context: offer.context ?? context, client_tools: offer.tools ?? tools };
  return page.page_context === context && isSameJson(page.client_tools, tools) ? undefined : page;
}

export function withPagesAnswer(
  thread: Thread,
  { call_id, new_page, ends_turn }: { call_id: string } & NonNullable<Action['fromPage']>,
): Thread {
  if (!new_page && !ends_turn) return thread;
  const message = thread.message && { ...thread.message, ...new_page };
  return changeAction(
    { ...thread, message, hasPageMovedOn: ends_turn ?? thread.hasPageMovedOn },
    call_id,
    ({ fromPage }) => ({
      fromPage: { new_page: new_page ?? fromPage?.new_page, ends_turn },
    }),
  );
}
