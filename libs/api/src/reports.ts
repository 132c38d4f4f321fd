// Figures, and the state of the installation.
import { z } from 'zod';
import { count, flag, id, known_cost_usd, listOf, spend, text, time } from './fields';

const modelUse = z.object({
  steps: count.describe('Model calls.'),
  ...spend,
  known_cost_usd,
  estimated_cost_usd: text.describe(
    'A guess at the tries that were stopped or broke off, which the other sums lack.',
  ),
});
const toolUse = {
  calls: count,
  errors: count.describe('Calls that failed, without those that were denied, expired or stopped.'),
  denied: count,
  expired: count,
  stopped: count,
};
const failed_turns = count;
const duration = count.nullable().describe('Of the calls that ran; null if none did.');

export const Stats = z.object({
  since: time,
  until: time.nullable(),
  tools: z.array(
    z.object({ tool_name: text, ...toolUse, error_rate: z.number(), p50_ms: duration, p95_ms: duration }),
  ),
  models: z.array(modelUse.extend({ provider: text, model: text })),
  users: z.array(modelUse.extend({ user_id: text, tenant: text.optional() })),
  tenants: z
    .array(modelUse.extend({ tenant: text }))
    .optional()
    .describe('Absent if the page has none.'),
  releases: z
    .array(modelUse.extend({ release: text, ...toolUse, failed_turns }))
    .optional()
    .describe('Absent if the page has none, and for end users. What erased conversations cost is in none.'),
  days: z
    .array(modelUse.extend({ day: text, ...toolUse, failed_turns }))
    .describe(
      'In UTC, oldest first, without idle ones. The first page has them all, so they give the totals.',
    ),
  next_cursor: text
    .nullable()
    .describe(
      'Leads to more tools, most called first, and more models, users, tenants and releases, dearest first.',
    ),
});

const held = count
  .optional()
  .describe(
    'Conversations whose open turns stand still since the log lost its end. Absent if there are none.',
  );

const full = text.optional().describe('Which limit is reached, and the remedy. Absent while there is room.');

export const SystemStatus = z.object({
  log: z.object({ events: count, bytes: count, conversations: count, last_sequence: count, full }),
  projector: z.object({
    active: count,
    standby: count,
    sequence: count,
    lag: count,
    halted: text.nullable(),
  }),
  engines: count.optional().describe('How many answered just now.'),
  slots: z
    .array(
      z.object({
        engine_id: text,
        release: text.optional(),
        concurrency: count,
        running: count,
        waiting: count.describe(
          'Conversations that wait for a slot. Several engines may count the same one.',
        ),
        longest_wait_ms: count,
      }),
    )
    .optional()
    .describe('Of each engine.'),
  open_gates: count,
  held,
  quarantined: z.array(z.object({ conversation_id: id, reason: text.nullable() })),
});

export const Health = z.object({
  log: z.enum(['up', 'full', 'down']),
  engines: z.enum(['up', 'down', 'unknown']),
  database: z.enum(['up', 'down']),
  history: z.enum(['current', 'behind', 'unknown']).describe('`behind`: lists may lack what has happened.'),
  held,
});

export const HeldConversation = z.object({
  conversation_id: id,
  user_id: text.optional(),
  tenant: text.optional(),
  turn_ids: z.array(id),
  ran: z
    .array(
      z.object({
        turn_id: id,
        call_id: text,
        tool_name: text,
        arguments: z.unknown(),
        outcome: text,
        ended_at: text,
        in_log: flag.describe('If not, the call may run again.'),
      }),
    )
    .describe('The calls that the tables know of. More may have run.'),
  unfinished: z
    .array(
      z.object({ call_id: text, tool_name: text, steps: z.array(z.object({ name: text, status: text })) }),
    )
    .optional()
    .describe(
      'Durable calls, as far as the log has their steps. Later ones may have run, and would run again.',
    ),
});
export const HeldConversations = listOf(HeldConversation);
