import { sumBy } from 'es-toolkit/math';
import { personKey } from '@threadlog/events';
import type { Footprint } from '../core/footprint';
import { ownerIn } from '../core/identity';
import type { Claim } from '../core/slot-shares';
import { nextMessage } from '../core/state';
import type { Conversation } from '../core/state';
import { MOST_SENT } from '../models/request/files';

/** For the thread that is open, or else the next. */
export function claimOf(conversation: Conversation, { bytes, fileBytes }: Footprint): Claim {
  const message = conversation.thread?.message ?? nextMessage(conversation);
  const allFileBytes = fileBytes + sumBy(message?.files ?? [], ({ ref }) => ref.bytes);
  return {
    person: personKey(ownerIn(conversation)),
    isEndUser: message?.roles !== undefined,
    bytes: bytes + Math.min(allFileBytes, MOST_SENT.bytes),
  };
}
