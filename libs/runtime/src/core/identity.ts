import { traceparentOfCall } from '@threadlog/events';
import type { Caller, Claims, Owner, Person } from '@threadlog/events';
import type { Identity, ThreadContext, ToolContext } from '@threadlog/sdk';
import type { Conversation, Thread } from './state';

export const ownerIn = ({ owner }: Conversation): Owner => owner ?? { userId: '' };

/** A copy each time, since the config's code may change what it is given. */
export function identityOf({ userId, tenant }: Person, claims?: Claims): Identity {
  return { userId, tenant, ...(claims ? structuredClone(claims) : { roles: [], context: {} }) };
}

export function threadContext(conversation: Conversation, { endUser, message }: Thread): ThreadContext {
  return contextIn(conversation, endUser, message?.page);
}

/** Of a message, also before it has a thread. */
export function contextIn(
  conversation: Conversation,
  claims?: Claims,
  page?: ThreadContext['page'],
): ThreadContext {
  const identity = identityOf(ownerIn(conversation), claims);
  return { ...identity, conversationId: conversation.id, page: page ? structuredClone(page) : {} };
}

/** Empty unless the message came as part of a trace. */
export function traceOfCall(
  { id: conversationId }: Conversation,
  { message, turnId }: Thread,
  callId: string,
): Pick<ToolContext, 'traceparent' | 'tracestate' | 'callTraceparent'> {
  const { traceparent, tracestate } = message ?? {};
  if (!traceparent) return {};
  const callTraceparent = traceparentOfCall(traceparent, { conversationId, turnId }, callId);
  return { traceparent, callTraceparent, ...(tracestate && { tracestate }) };
}

/** Who a thread acts as when it sends something itself. It never has more rights than whoever began it. */
export function threadCaller(conversation: Conversation, { endUser }: Thread): Caller {
  const { userId, tenant } = ownerIn(conversation);
  return { userId, tenant, admin: false, endUser };
}
