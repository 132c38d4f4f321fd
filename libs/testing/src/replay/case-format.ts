// A stored format: every later release must read what this one writes.
import { stringify } from 'lossless-json';
import { z } from 'zod';
import { ADMIN_USER, describeIssues, eventDefinitions, isUsableName, NAME_RULE } from '@threadlog/events';
import { isObject, parseArguments } from '@threadlog/turn';

export const CASE_VERSION = 1;
const MOST_ISSUES = 5;

const name = z.string().min(1);
const person = z.string().refine(isUsableName, `expected ${NAME_RULE}`);
const id = z.guid().toLowerCase();
const anObject = z.custom<Record<string, unknown>>(isObject, 'expected an object');

/** A string is the text as it is, and anything else is JSON, with every digit of its numbers. */
const asText = (value: unknown) => (typeof value === 'string' ? value : (stringify(value) ?? 'null'));
/** With its long numbers rounded, as the log would have them. */
const jsonObject = anObject.transform((value) => JSON.parse(asText(value)) as typeof value);
const text = z.unknown().transform(asText);
const argumentsText = z.union([z.string(), anObject], 'expected an object, or a text').transform(asText);

const file = z
  .strictObject({
    media_type: name,
    filename: z.string().optional(),
    text: z.string().optional(),
    base64: z.base64().optional(),
    /** Of a text in `base64`. */
    charset: z.string().optional(),
    /** The size of one that the log had lost. */
    lost_bytes: z.int().nonnegative().optional(),
  })
  .refine(
    ({ text, base64, lost_bytes }) =>
      [text, base64, lost_bytes].filter((it) => it !== undefined).length === 1,
    'give either text or base64',
  );
const files = z.array(file).optional();

const ending = { result: text.optional(), error: z.string().optional() };
const hasOneEnding = ({ result, error }: { result?: unknown; error?: string }) =>
  result === undefined || error === undefined;
const ONE_ENDING = 'give either result or error';

const callFields = {
  id: z.string().optional(),
  name: z.string(),
  arguments: argumentsText.default('{}'),
  ...ending,
  files,
};
const pastCall = z.strictObject(callFields).refine(hasOneEnding, ONE_ENDING);

/** A user's message begins a turn, unless it is marked. A summary stands for all before it, where an agent has `compact`. */
const message = z.discriminatedUnion('role', [
  z.strictObject({
    role: z.literal('user'),
    content: z.string(),
    files,
    steer: z.boolean().optional(),
    same_turn: z.boolean().optional(),
  }),
  z.strictObject({
    role: z.literal('assistant'),
    content: z.string().default(''),
    calls: z.array(pastCall).default([]),
  }),
  z.strictObject({ role: z.literal('summary'), content: z.string() }),
  // A turn of which an edit has left nothing. It still counts when the latest turns are kept in a full context.
  z.strictObject({ role: z.literal('taken_back') }),
]);

const ownCall = z.strictObject({
  ...callFields,
  /** Of an error that the tool did not throw. */
  reason: eventDefinitions.ActionFailed.shape.reason.optional(),
  /** What an approver changed or said. */
  approval: z.strictObject({ arguments: jsonObject.optional(), reason: z.string().optional() }).optional(),
  handoff: name.optional(),
  found_tools: z.array(z.string()).optional(),
  new_page: eventDefinitions.ActionExecuted.shape.new_page,
  ends_turn: z.boolean().optional(),
});
const ownStep = z.strictObject({ text: z.string().optional(), steer: z.string().optional(), files });

/** A call with `steps` is to a member, and those are its run. */
export type CaseCall = z.output<typeof ownCall> & { steps?: CaseStep[] };
export type CaseStep = z.output<typeof ownStep> & { calls?: CaseCall[] };
export type WrittenCall = z.input<typeof ownCall> & { steps?: WrittenStep[] };
export type WrittenStep = z.input<typeof ownStep> & { calls?: WrittenCall[] };

const stepWith = (isOfMember: boolean): z.ZodType<CaseStep, WrittenStep> =>
  ownStep
    .extend({ calls: z.array(z.lazy(() => call)).optional() })
    .refine(({ steer }) => !isOfMember || steer === undefined, 'a member cannot be steered')
    .refine(
      ({ steer, files, text, calls }) => (steer === undefined ? !files : (text ?? calls) === undefined),
      'a step has text and calls, or else steer and files',
    );
const call: z.ZodType<CaseCall, WrittenCall> = ownCall
  .extend({ steps: z.array(stepWith(true)).optional() })
  .refine(hasOneEnding, ONE_ENDING);

function isObjectText(given: string): boolean {
  const parsed = parseArguments(given);
  return 'value' in parsed && isObject(parsed.value);
}

/** The calls of a tool that have at least these arguments. */
const pattern = z.strictObject({
  name,
  arguments: argumentsText.refine(isObjectText, 'expected an object').optional(),
  agent: name.optional(),
});
const patterns = z
  .array(z.preprocess((given) => (typeof given === 'string' ? { name: given } : given), pattern))
  .default([]);

const note = z.preprocess(
  (given) => (typeof given === 'string' ? { text: given } : given),
  z.strictObject({ id: name.optional(), text: name }),
);

const caseSchema = z.strictObject({
  version: z.literal(CASE_VERSION, `expected ${CASE_VERSION}`),
  name: name.optional(),
  input: z.string(),
  files,
  steps: z.array(stepWith(false)).default([]),
  reply: z.string().default(''),
  feedback: z.strictObject({ score: z.literal([1, -1]), comment: z.string().optional() }).optional(),
  expect: z.strictObject({ calls: patterns, no_calls: patterns }).optional(),
  /** For calls that `steps` lack. */
  results: z
    .array(
      pattern
        .extend(ending)
        .refine((given) => hasOneEnding(given) && (given.result ?? given.error) !== undefined, ONE_ENDING),
    )
    .optional(),
  /** It has `roles` or `context` only if an end user sent the message. */
  ctx: z
    .strictObject({
      userId: person.default(ADMIN_USER),
      tenant: person.optional(),
      roles: z.array(z.string()).optional(),
      context: jsonObject.optional(),
      page: jsonObject.optional(),
      conversationId: id.optional(),
    })
    .prefault({}),
  /** What was remembered of the user, oldest first. */
  notes: z.array(note).optional(),
  agent: name.optional(),
  /** No engine ran it, so its agent need not be one of the config's. */
  external: z.boolean().optional(),
  grant: z.array(z.string()).optional(),
  page_context: z.string().optional(),
  client_tools: z.array(z.strictObject({ name, description: z.string(), parameters: jsonObject })).optional(),
  output_schema: jsonObject.optional(),
  /** The input is the goal of a mission, which has fired. */
  firing: z.boolean().optional(),
  /** The reply is that of `onMessage`, and no model was asked. */
  blocked: z.boolean().optional(),
  /** By agent, what its earlier searches had found. */
  found_tools: z.record(z.string(), z.array(z.string())).optional(),
  /** By agent and model, the characters that the model had been found to take. */
  context_windows: z.record(z.string(), z.int().positive()).optional(),
  turn_id: id.optional(),
  time: z.iso.datetime({ offset: true }).optional(),
  release: z.string().optional(),
  model: z.string().optional(),
  usage: eventDefinitions.ThreadCompleted.shape.usage.optional(),
  cost_usd: z
    .string()
    .regex(/^\d+(\.\d+)?$/, 'expected a decimal')
    .optional(),
  history: z.array(message).default([]),
});

export type Case = z.output<typeof caseSchema>;
export type WrittenCase = z.input<typeof caseSchema>;
export type CaseFile = z.output<typeof file>;
export type CallPattern = z.output<typeof pattern>;

export function checkCase(value: unknown): { checked: Case } | { problem: string } {
  const { version, messages } = isObject(value) ? value : {};
  if (typeof version === 'number' && version > CASE_VERSION)
    return {
      problem: `version: the case is of version ${version}, and this release reads up to ${CASE_VERSION}; upgrade Threadlog`,
    };
  if (version === undefined && messages !== undefined)
    return { problem: 'this is a transcript; make cases of it with `threadlog cases export --from FILE`' };
  const { data, error } = caseSchema.safeParse(value);
  return error
    ? { problem: describeIssues(error.issues.slice(0, MOST_ISSUES), 'the case') }
    : { checked: data };
}
