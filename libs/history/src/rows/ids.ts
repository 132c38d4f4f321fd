import { deriveId } from '@threadlog/events';

export const toolCallsRowId = (conversationId: string, turnId: string) =>
  deriveId(conversationId, turnId, 'tool_calls');

export const assistantRowId = (conversationId: string, turnId: string) =>
  deriveId(conversationId, turnId, 'assistant');

export const modelStepId = (conversationId: string, version: number) =>
  deriveId(conversationId, 'step', version);

export const toolExecutionId = (conversationId: string, turnId: string, callId: string) =>
  deriveId(conversationId, turnId, 'call', callId);
