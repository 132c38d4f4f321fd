import { z } from 'zod';
import { isUsableName, LIMITS, NAME_RULE } from '@threadlog/events';
import { OUTCOMES, parseJson } from '@threadlog/turn';
import {
  atMost,
  fitsIn,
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
import { RUN_WAIT_MS } from './run-wait';

const reason = text
  .meta({ maxLength: LIMITS.reasonCharacters })
  .describe('Why. It is stored with the decision, and the model is told.');
const name = text.refine(isUsableName, `must have ${NAME_RULE}`);
const tools = textList
  .optional()
  .describe('The only tools that the thread may call. `*` stands for any characters.');

const base64 = text.describe('In base64.');

export const MessageDto = z.object({
  content: text.describe('It may be empty beside a file.'),
  agent: text.optional(),
  mode: oneOf(['queue', 'steer'])
    .optional()
    .describe(
      '`steer` joins the turn that is running, if it can. By default a message waits for a turn of its own.',
    ),
  tools,
  replaces: uuid.optional().describe('A `message_id`. That turn and all later ones are superseded.'),
  page: jsonObject
    .optional()
    .describe("The client's own values, such as its locale. The config's code gets them as `ctx.page`."),
  metadata: jsonObject
    .optional()
    .describe('It is kept, and returns with the message. The model never sees it.'),
  timezone: text.optional().describe('Accepted from v1 clients, and not used.'),
  images: atMost(LIMITS.files, z.object({ media_type: text, data: base64 })).optional(),
  attachments: atMost(
    LIMITS.files,
    z.object({ mime_type: text, filename: text.nullish(), data_base64: base64 }),
  ).optional(),
});
export const FirstMessageDto = MessageDto.omit({ replaces: true, timezone: true });
export const SendDto = MessageDto.extend({ thread_id: uuid.optional() });
export const RunDto = SendDto.omit({ timezone: true }).extend({
  thread_id: uuid.optional().describe('Without it, the message starts a conversation.'),
  // The reader of bodies leaves `output` as text if the body has a number that parsing would round.
  output: z
    .preprocess((given) => (typeof given === 'string' ? (parseJson(given) ?? given) : given), jsonObject)
    .optional()
    .meta({ type: 'object' })
    .describe('A JSON Schema for this one answer.'),
  wait_ms: z
    .number()
    .nonnegative('must not be negative')
    .optional()
    .describe(`Default ${RUN_WAIT_MS.usual}. More than ${RUN_WAIT_MS.longest} counts as that.`),
});
export const StopDto = z.object({
  thread_id: uuid,
  turn_id: uuid.optional().describe('Only this turn. A message that is still queued is withdrawn.'),
});

export const ResultDto = z.object({
  output: z
    .unknown()
    .optional()
    .nullable()
    .describe('A string is the result as it is, and anything else is JSON.'),
  error: text.optional(),
});

export const AssignDto = z.object({ to: name.describe('An agent, or `human`.') });
export const ReplyDto = z.object({ content: text });

export const ForkDto = z.object({
  before: uuid
    .optional()
    .describe('The first turn to leave out. By default, all that have ended are copied.'),
});

export const RenameDto = z.object({
  title: text
    .trim()
    .refine((title) => /[^\p{C}\p{Default_Ignorable_Code_Point}\p{M}\s]/u.test(title), 'must not be empty')
    .refine(...fitsIn(LIMITS.titleCharacters))
    .meta({ maxLength: LIMITS.titleCharacters }),
});
export const FeedbackDto = z.object({
  score: z
    .number()
    .refine((score) => score === 1 || score === -1, 'must be 1 or -1')
    .meta({ enum: [1, -1] })
    .pipe(z.literal([1, -1])),
  comment: text
    .refine(...fitsIn(LIMITS.reasonCharacters))
    .meta({ maxLength: LIMITS.reasonCharacters })
    .optional(),
});

const gate = z.object({ request_id: uuid, thread_id: uuid.optional(), reason: reason.optional() });
export const ApprovalDto = gate.extend({ action: oneOf(['approve', 'always', 'deny']) });
export const ResolveGateDto = gate.extend({
  resolution: oneOf(['approved', 'denied', 'cancelled']),
  always: flag.optional(),
  arguments: jsonObject.optional(),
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
export const StatsQuery = PageQuery.extend(PeriodQuery.shape).extend({
  user: text.optional(),
  tenant: text.optional(),
  release: text.optional(),
});
export const ConversationsQuery = PageQuery.extend({
  q: text
    .refine(...fitsIn(LIMITS.searchCharacters))
    .optional()
    .describe('Words that the title or the messages must have.'),
  user: name.optional().describe("For an admin: only this user's."),
  tenant: name.optional().describe("For an admin: only this tenant's."),
  assigned_to: name
    .optional()
    .describe(
      'Only those that were handed to this agent, or to `human`. That gives an operator the ones that wait for them.',
    ),
});
export const GatesQuery = PageQuery.extend({
  thread_id: uuid.optional(),
  named: queryFlag.optional().describe('Adds `user_id`, `tenant` and `title` to every gate.'),
});
export const EventPageQuery = PageQuery.extend({
  turn_id: uuid.optional(),
  cursor: queryNumber(0).optional(),
});
export const HistoryQuery = z.object({ thread_id: uuid, limit: queryNumber(1), before: queryTime }).partial();
export const ExecutionsQuery = PageQuery.extend(PeriodQuery.shape)
  .extend({ tool: text, agent: text, type: oneOf(toolType.options), success: queryFlag })
  .extend({ user: text, tenant: text, release: text, outcome: oneOf(OUTCOMES) })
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
export const UpdatesQuery = EventsQuery.pick({ after: true });

export const MissionsQuery = ConversationsQuery.omit({ q: true, assigned_to: true }).extend({
  everyone: queryFlag.optional().describe("For an admin: everyone's. `user` and `tenant` imply it."),
});
