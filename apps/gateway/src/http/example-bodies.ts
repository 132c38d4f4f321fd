import type { z } from 'zod';
import type { SHAPES, ShapeName } from '@threadlog/api';

const content = 'What can you do?';
const thread_id = '00000000-0000-4000-8000-000000000001';
const request_id = '00000000-0000-4000-8000-000000000002';

/** What "Try it out" begins with. Without these it fills in every field, and no route takes them all together. */
export const EXAMPLE_BODIES: { [Name in ShapeName]?: z.input<(typeof SHAPES)[Name]> } = {
  MessageDto: { content },
  FirstMessageDto: { content },
  SendDto: { content },
  RunDto: { content },
  StopDto: { thread_id },
  ResultDto: { output: { colour: 'red' } },
  AssignDto: { to: 'human' },
  ReplyDto: { content: 'I have looked into it.' },
  ForkDto: {},
  RenameDto: { title: 'A late parcel' },
  FeedbackDto: { score: 1, comment: 'That helped.' },
  ApprovalDto: { request_id, action: 'approve' },
  ResolveGateDto: { request_id, resolution: 'approved' },
  CreateMissionDto: { name: 'Summary', goal: 'Sum up what is new.' },
  EditMissionDto: { cron: '0 9 * * 1-5', timezone: 'Europe/Lisbon' },
  UiChatDto: {
    id: 'my-chat',
    messages: [{ id: 'm1', role: 'user', parts: [{ type: 'text', text: content }] }],
  },
  AgUiStopDto: { threadId: 'my-thread' },
  AgUiRunDto: { threadId: 'my-thread', runId: 'r1', messages: [{ id: 'm1', role: 'user', content }] },
};

export const EXAMPLE_RECORDING = { turn_id: 'my-turn', message: content, events: [{ type: 'done' }] };
