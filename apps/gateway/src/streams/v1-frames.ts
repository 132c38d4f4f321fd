import type { ChatFrame } from '@threadlog/client';
import type { ThreadlogEvent } from '@threadlog/events';
import { enginePreview, storableJson } from '@threadlog/history';
import { pendingGate } from '../gates/pending-gate';
import { rowTime } from '../http/fields';
import { spoken } from './spoken';

/** A frame's id is its place in this list, so the list must depend on the event alone, and may only grow at its end. */
export function v1Frames(event: ThreadlogEvent): ChatFrame[] {
  const thread_id = event.subject;
  const say = (type: 'thinking' | 'status' | 'error', message: string): ChatFrame => ({
    type,
    message,
    thread_id,
  });
  switch (event.type) {
    case 'ThreadStarted':
      return [say('thinking', 'Processing...')];
    case 'StepCompleted': {
      const reasoning = spoken(event.data)
        .reasoning.flatMap(({ text }) => text || [])
        .join('\n\n');
      return reasoning ? [say('thinking', enginePreview(reasoning))] : [];
    }
    case 'ActionStarted': {
      const { action_name: name, call_id, attempt } = event.data;
      return attempt === 1 ? [{ type: 'tool_started', name, call_id, thread_id }] : [];
    }
    case 'ActionExecuted': {
      const { action_name: name, call_id, duration_ms, output } = event.data;
      return [
        { type: 'tool_completed', name, success: true, call_id, duration_ms, thread_id },
        { type: 'tool_result', name, preview: enginePreview(output), call_id, thread_id },
      ];
    }
    case 'ActionFailed': {
      const { action_name: name, call_id, duration_ms, error } = event.data;
      return [
        {
          type: 'tool_completed',
          name,
          success: false,
          error: enginePreview(error),
          call_id,
          duration_ms,
          thread_id,
        },
      ];
    }
    case 'GatePaused':
      return [...gateFrames(event), say('status', 'Awaiting approval')];
    case 'GateResolved': {
      const { gate_id: request_id, action_name: tool_name, resolution } = event.data;
      const message = `Gate ${resolution.replace('_', ' ')}.`;
      return [
        {
          type: 'gate_resolved',
          request_id,
          gate_name: 'approval',
          tool_name,
          resolution,
          message,
          thread_id,
        },
      ];
    }
    case 'ThreadCompleted':
      return [{ type: 'response', content: event.data.response ?? '', thread_id }, say('status', 'Done')];
    case 'ThreadFailed':
      return [say('error', event.data.error), say('status', 'Done')];
    case 'ThreadStopped':
      return [say('status', 'Interrupted'), say('status', 'Done')];
    default:
      return [];
  }
}

function gateFrames({ subject, data }: ThreadlogEvent<'GatePaused'>): ChatFrame[] {
  const gate = pendingGate({
    ...data,
    id: data.gate_id,
    conversation_id: subject,
    tool_name: data.action_name,
    parameters: storableJson(data.arguments),
    expires_at: rowTime(data.expires_at),
  });
  const { request_id, tool_name, description, parameters, thread_id } = gate;
  return [
    {
      type: 'approval_needed',
      request_id,
      tool_name,
      description,
      parameters,
      allow_always: true,
      thread_id,
    },
    { type: 'gate_required', ...gate },
  ];
}
