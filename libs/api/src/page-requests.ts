// What useChat and AG-UI send.
import { z } from 'zod';
import { LIMITS } from '@threadlog/events';
import { atMost, jsonObject, oneOf, text, uuid } from './fields';

export const UiChatDto = z.object({
  id: text,
  messages: z.array(z.unknown()),
  trigger: oneOf(['submit-message', 'regenerate-message']).optional(),
  messageId: text.optional().describe('The message that was edited, or whose calls are answered.'),
  agent: text.optional(),
  tools: z
    .unknown()
    .optional()
    .describe(
      "A list of names is a grant. An object of `{description, parameters}` has the page's own tools.",
    ),
  mode: z
    .unknown()
    .optional()
    .describe('`steer` joins the turn that is running. Any value is also added to `page`.'),
  page: z
    .unknown()
    .optional()
    .describe('`ctx.page`. Any field of the body that is not named here is added to it.'),
  metadata: z.unknown().optional().describe('For a message that has no `metadata` of its own.'),
});

const pageTool = z.object({
  name: text.regex(/^[\w.-]{1,128}$/, 'must have 1 to 128 letters, digits, "_", "." or "-"'),
  description: text.default(''),
  parameters: jsonObject.nullish(),
});
const resumeEntry = z.object({
  interruptId: uuid,
  status: oneOf(['resolved', 'cancelled']),
  payload: z.unknown().optional(),
});

export const AgUiRunDto = z.object({
  threadId: text,
  runId: text,
  messages: z.array(z.unknown()).describe('With none, the thread is read back.'),
  tools: atMost(LIMITS.clientTools, pageTool).optional(),
  context: atMost(1000, z.object({ description: text, value: text })).optional(),
  resume: atMost(LIMITS.callsPerStep, resumeEntry).optional(),
  forwardedProps: z
    .unknown()
    .optional()
    .describe('Its `agent` picks the agent, and its other fields are `ctx.page`.'),
  page: z.unknown().optional().describe('As in `forwardedProps`.'),
  metadata: z.unknown().optional().describe('For a message that has no `metadata` of its own.'),
});

export const AgUiStopDto = AgUiRunDto.pick({ threadId: true });
