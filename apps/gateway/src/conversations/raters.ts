import { isSamePerson, ownerOf } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import type { StoredEvent } from '@threadlog/log';
import type { Rater } from '@threadlog/turn';

/** `head` is any event of the conversation. */
export const raterOf = (caller: Caller, head: StoredEvent): Rater => ({
  given_by: caller.userId,
  by_owner: isSamePerson(ownerOf(head.event), caller),
});

/** What a page of history needs to know of who reads it. */
export const readBy = (caller: Caller, head: StoredEvent) => ({
  isForEndUser: caller.endUser !== undefined,
  reader: { ...raterOf(caller, head), isAdmin: caller.admin },
});
