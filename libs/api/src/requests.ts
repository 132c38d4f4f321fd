import { z } from 'zod';
import { LIMITS } from '@threadlog/events';
import {
  flag,
  jsonObject,
  oneOf,
  queryFlag,
  queryNumber,
  queryTime,
  text,
  textList,
  toolType,
  uuid,
} from './fields';

const reason = text
  .meta({ maxLength: LIMITS.reasonCharacters })
  .describe('Why. It is stored with the decision, and the model is told.');
const tools = textList.optional().describe('The only tools that the thread may call.');
const unsupported = z
  .unknown()
  .refine((value) => Array.isArray(value) && value.length === 0, 'are not supported')
  .meta({ type: 'array', items: {}, maxItems: 0, description: 'Not supported.' })
  .optional();

export const MessageDto = z.object({
  content: text.refine((content) => content.trim() !== '', 'must not be empty'),
  agent: text.optional(),
  tools,
  timezone: text.optional().describe('Accepted from v1 clients, and not used.'),
  images: unsupported,
  attachments: unsupported,
});
export const SendDto = MessageDto.extend({ thread_id: uuid.optional() });
export const StopDto = z.object({ thread_id: uuid });

const gate = z.object({ request_id: uuid, thread_id: uuid.optional(), reason: reason.optional() });
export const ApprovalDto = gate.extend({ action: oneOf(['approve', 'always', 'deny']) });
export const ResolveGateDto = gate.extend({
  resolution: oneOf(['approved', 'denied', 'cancelled']),
  always: flag.optional(),
  arguments: jsonObject.optional(),
});

export const UiChatDto = z.object({
  id: text,
  messages: z.array(z.unknown()),
  trigger: oneOf(['submit-message', 'regenerate-message']).optional(),
  agent: text.optional(),
});

export const CreateMissionDto = z.object({
  name: text,
  goal: text.describe('The message that each firing sends.'),
  cron: text.optional().describe('Such as "0 9 * * 1-5".'),
  timezone: text.optional().describe('An IANA name. Default UTC.'),
  agent: text.optional(),
  tools,
});

const { cron, agent } = CreateMissionDto.shape;
/** A null clears a field. */
export const EditMissionDto = CreateMissionDto.partial().extend({
  cron: cron.nullable(),
  agent: agent.nullable(),
  tools: tools.nullable(),
});

const cursor = text.optional().describe('The `next_cursor` of the page before.');
export const PageQuery = z.object({ limit: queryNumber(1, 1000).optional(), cursor });
/** `since` is included, and `until` is not. */
export const PeriodQuery = z.object({ since: queryTime.optional(), until: queryTime.optional() });
export const StatsQuery = PeriodQuery.extend({ tenant: text.optional() });
export const GatesQuery = PageQuery.extend({ thread_id: uuid.optional() });
export const EventPageQuery = PageQuery.extend({
  turn_id: uuid.optional(),
  cursor: queryNumber(0).optional(),
});
export const HistoryQuery = z.object({ thread_id: uuid, limit: queryNumber(1), before: queryTime }).partial();
export const ExecutionsQuery = PageQuery.extend(PeriodQuery.shape)
  .extend({ tool: text, agent: text, type: oneOf(toolType.options), success: queryFlag })
  .partial();

export const ChatEventsQuery = z.object({
  last_event_id: text.optional().describe('It wins over the header, as in v1.'),
});
export const EventsQuery = z.object({
  after: queryNumber(0)
    .optional()
    .describe('The header wins over it: an EventSource that reconnects keeps its URL.'),
  turn_id: uuid.optional(),
  live: queryFlag.optional(),
});
