import { z } from 'zod';

const id = z.guid();
const count = z.int().nonnegative();
const name = z.string();
const time = z.iso.datetime({ offset: true });
const providerMetadata = z
  .record(z.string(), z.record(z.string(), z.unknown()))
  .describe('Opaque values, such as signatures, that return to the provider unchanged.');

export const bodyRef = z
  .object({
    key: z.string(),
    bytes: count,
    sha256: z.string(),
    encoding: z.literal('json').optional().describe('Set when the body is a JSON string, not plain UTF-8.'),
  })
  .describe('A body in the object store.');

export const storedFile = z
  .object({
    id,
    media_type: z.string(),
    filename: z.string().optional(),
    charset: z.string().optional().describe('Set for a text file.'),
    ref: bodyRef,
  })
  .describe('An image or another file, whose bytes are in the object store.');

export const note = z
  .object({
    id,
    conversation_id: id.describe('The conversation that made it, which alone holds its text.'),
    created_at: time,
    ref: bodyRef,
  })
  .describe('What an agent was to remember of a person.');

const clientTool = z.object({ name, description: z.string(), parameters: z.record(z.string(), z.unknown()) });

export const usage = z
  .object({ input_tokens: count, output_tokens: count, cache_read_tokens: count, cache_write_tokens: count })
  .describe('input_tokens includes both cache counts.');

const costUsd = z
  .string()
  .regex(/^\d+(\.\d+)?$/)
  .nullable()
  .describe('A decimal, or null where a price is unknown.');

const reasoning = z.object({ text: z.string(), provider_metadata: providerMetadata.optional() });

const requestedCall = z.object({
  call_id: z.string().min(1).describe('Unique in the conversation.'),
  provider_call_id: z.string().optional().describe("The provider's id, where it could not be kept."),
  action_name: name,
  arguments_text: z.string().describe('As the model wrote it, valid JSON or not.'),
  reparsed: z
    .boolean()
    .optional()
    .describe('The provider gave parsed values, so a long number in them may be rounded.'),
  cut_off: z
    .boolean()
    .optional()
    .describe('The reply ended before these arguments, or its other calls, did.'),
  fingerprint: z
    .string()
    .optional()
    .describe("Equal for calls of one agent's tool with equal arguments. Idempotency keys derive from it."),
  polled: z
    .boolean()
    .optional()
    .describe('Its tool is meant to be polled, so a repeat is no sign of a loop.'),
  for_client: z.boolean().optional().describe('Its result is to come from the front end.'),
  searches_tools: z.boolean().optional().describe("It is of the engine's own search for tools."),
  provider_metadata: providerMetadata.optional(),
});

const providerCall = z.object({
  provider_call_id: z.string(),
  action_name: name,
  arguments_text: z.string(),
  output: z.string().optional().describe('Its first 64 KiB; absent if the provider reported none.'),
  is_error: z.boolean().optional(),
});

const inRun = {
  execution_id: id.describe('One run of one agent.'),
  agent: name,
  iteration: count.describe('The step of that run, from 1.'),
};
const ofCall = { call_id: z.string().min(1), action_name: name, ...inRun };
const callArguments = z.unknown().describe('A JSON value.');
const toolVersion = z.string().optional().describe("The tool's `version`, if it has one.");
const toolSource = { tool_type: z.enum(['local', 'mcp']).optional(), server_name: name.optional() };
const toolOutput = {
  output: z.string().describe('Only the beginning when output_ref is present.'),
  output_ref: bodyRef.optional(),
};
const lateAttempt = z
  .int()
  .positive()
  .optional()
  .describe('Which start of the tool gave this, when its engine had lost the thread meanwhile.');
const wait = z.enum(['client', 'callback']);
const suppliedBy = z
  .string()
  .optional()
  .describe('For the result of a call that waited: the id of the user who gave it, or `callback`.');
const newPage = z
  .object({ page_context: z.string(), client_tools: z.array(clientTool) })
  .optional()
  .describe("What the page that answered has by then. It replaces the message's for the rest of the turn.");
const endsTurn = z
  .boolean()
  .optional()
  .describe('The page gave this only with its next message, so the turn completes without another step.');
const answersQuestion = z
  .boolean()
  .optional()
  .describe('The call waited for the client, and `supplied_by` gave this.');
const byOwner = z.boolean().describe("An admin may have the same id as the conversation's owner.");
const cutReason = z
  .string()
  .optional()
  .describe('Set if the answer is not whole: `length` at a limit of tokens, or `content-filter`.');
const modelWindow = z
  .int()
  .positive()
  .optional()
  .describe('The characters of context that this model was found to take, after it had refused more.');
const jsonObject = z.record(z.string(), z.unknown());
const release = z.string().optional().describe("The config's `release` on the engine that wrote this.");
const verdict = (hook: string, values = '`passed` or `changed`') =>
  z.string().optional().describe(`Set if the agent's \`${hook}\` ran: ${values}.`);
const onCall = {
  on_call: verdict('onCall'),
  hook_arguments: callArguments
    .optional()
    .describe("What it changed them to, before the tool's schema read them."),
};
const onResult = verdict('onResult', '`passed`, `changed`, or `failed`, which withholds the result');
const totals = { usage, cost_usd: costUsd };
const estimated = z
  .object({ provider: name, model: name, ...totals })
  .optional()
  .describe("A guess at this step's tries that were stopped, broke off or gave no usage. Totals lack it.");
const failedRequests = z
  .array(
    z.object({
      provider: name,
      model: name,
      started_at: time,
      duration_ms: count,
      kind: z.string().describe('Of the failure, such as `passing`, `overflow` or `timeout`.'),
    }),
  )
  .optional()
  .describe("This step's requests to a model that gave no answer.");
const publicError = z.string().optional().describe('What an end user is shown in place of `error`.');
const cutStep = {
  cut_step: z
    .boolean()
    .optional()
    .describe('The run ended during a model call. No provider reports such a call, so totals lack it.'),
  partial_reasoning: z.string().optional().describe("That call's reasoning so far."),
  billed: z
    .object({ execution_id: inRun.execution_id, agent: name, provider: name, model: name, ...totals })
    .optional()
    .describe(
      "What providers reported for the run's last step, which has no event. The turn's totals have it.",
    ),
  estimated,
  failed_requests: failedRequests,
};
const ofToolStep = { ...ofCall, step: name.describe('Unique in its call. The first sleep is `sleep#1`.') };
const endOfToolStep = {
  ...ofToolStep,
  duration_ms: count,
  late: z
    .boolean()
    .optional()
    .describe('The step or its call had been closed, so this is kept only for audit.'),
};
const job = z
  .object({
    call_id: z.string(),
    action_name: name,
    turn_id: id.describe('The turn that started it.'),
    outcome: z.string().describe('`succeeded`, `failed`, or `timeout` if it never called back.'),
    result_digest: z.string().optional().describe('Tells a repeat of the callback from another result.'),
    output_ref: bodyRef.optional().describe('The whole of an output whose beginning is in `content`.'),
    on_result: onResult,
  })
  .describe('Set if no person wrote it: `content` tells how a background job has ended.');
const unfinished = { reason: z.string(), partial_text: z.string().optional(), ...cutStep, ...totals };

export const failureReason = z.enum([
  'error',
  'timeout',
  'invalid_arguments',
  'unknown_tool',
  'not_permitted',
  'denied',
  'expired',
  'stopped',
  'outcome_unknown',
]);

export const resolution = z.enum(['approved', 'approved_always', 'denied', 'cancelled', 'expired']);

function event<Shape extends z.ZodRawShape>(description: string, shape: Shape) {
  const dataRef = bodyRef.describe('The whole data, when it is too large for a message and was cut here.');
  return z.object({ ...shape, data_ref: dataRef.optional() }).describe(description);
}

/** The one definition of every event's `data`. Types and schemas derive from it. */
export const eventDefinitions = {
  ConversationStarted: event('A conversation was created.', {
    thread_type: z.string().optional(),
    forked_from: id.optional().describe('The conversation whose turns are copied next.'),
    system_prompt: z.string().optional().describe("An imported transcript's. It is kept for export only."),
    v1: z
      .object({
        channel: z.string(),
        thread_id: z.string().nullable(),
        started_at: time,
        last_activity: time,
        metadata: z.unknown(),
        source_channel: z.string().nullable(),
        row_order: z
          .array(z.string())
          .optional()
          .describe('Ids of rows of equal time that their roles cannot order.'),
      })
      .optional()
      .describe('The conversations row, for one imported from a v1 database.'),
  }),
  ConversationForked: event('The copy of another conversation is whole. What follows is new work.', {
    forked_from: id,
    before: id.optional().describe("The original's turn at which the copy ends, unless it has them all."),
    forked_by: z.string(),
    agent: name.optional().describe('The last that the copied turns handed it to. No person has it.'),
  }),
  ConversationHidden: event(
    'An end user deleted it from their own view, which ends its open turns. Its events stay.',
    {},
  ),
  ConversationRenamed: event('Someone gave it a title.', { title: z.string(), renamed_by: z.string() }),
  ConversationErased: event('Every earlier event is being removed. Nothing follows.', {
    usage: usage.optional(),
    cost_usd: costUsd.optional(),
    spend: z
      .array(
        z.object({
          time,
          provider: name,
          model: name,
          steps: count,
          ...totals,
          estimated_cost_usd: costUsd.optional(),
        }),
      )
      .optional()
      .describe('The same totals by model and UTC day, each with the time of its last step.'),
  }),
  MessageReceived: event('A user message was accepted. It waits until no thread is open.', {
    content: z.string(),
    sent_by: z.string().optional().describe("The admin who sent it into another user's conversation."),
    agent: name.optional(),
    names_agent: z
      .boolean()
      .optional()
      .describe('Its sender chose `agent`, so no handoff takes it elsewhere.'),
    steers: id
      .optional()
      .describe(
        'The turn that it is to join. If that ends without a `MessageJoined`, it gets a turn of its own.',
      ),
    job: job.optional(),
    reply: z
      .string()
      .optional()
      .describe(
        'What `sent_by` wrote as the assistant. Its turn completes with this, and `content` is empty.',
      ),
    tools: z
      .array(name)
      .optional()
      .describe('The only tools that its thread may call. `*` stands for any characters.'),
    roles: z
      .array(name)
      .optional()
      .describe('Those of the end user who sent it. Absent for any other sender.'),
    context: z.record(z.string(), z.unknown()).optional().describe('What else their sign-in said of them.'),
    external: z.boolean().optional().describe('Its thread runs elsewhere, so no engine starts it.'),
    mission_chain: z
      .array(id)
      .optional()
      .describe('For a firing: the missions whose turns led to it, and last its own.'),
    files: z.array(storedFile).optional(),
    replaces: id
      .optional()
      .describe('That turn, and every one received between it and this, are superseded.'),
    page_message_id: z
      .string()
      .optional()
      .describe(
        "A chat page's own id for it. While it is queued, a thread that waits only for the owner is stopped.",
      ),
    page_context: z.string().optional().describe('What the page tells the model, for this turn alone.'),
    client_tools: z.array(clientTool).optional().describe('Tools that the page itself carries out.'),
    page: jsonObject
      .optional()
      .describe("The client's own values, which the config's code gets as `ctx.page`."),
    metadata: jsonObject.optional().describe("The sender's own, which returns with the message."),
    output_schema: jsonObject.optional().describe("A JSON Schema for this answer, in place of the agent's."),
    on_message: verdict('onMessage', '`passed`, `changed` or `blocked`'),
    blocked_reply: z.string().optional().describe('Its turn completes with this, and no model is asked.'),
    traceparent: z.string().optional().describe("The sender's W3C Trace Context header of this name."),
    tracestate: z.string().optional(),
  }),
  MessageWithdrawn: event('A queued message was taken back. It gets no thread, and this ends its turn.', {
    withdrawn_by: z.string(),
  }),
  MessageJoined: event('A steer joined this turn, and will have none of its own. The next step has it.', {
    message_id: id.describe('The `turnid` of its `MessageReceived`, which the other fields repeat.'),
    content: z.string(),
    sent_by: z.string().optional(),
    files: z.array(storedFile).optional(),
    iteration: count.describe("The first step of the thread's own run that is shown it."),
  }),
  ConversationAssigned: event('An agent or a person has the conversation from here on.', {
    to: name.describe('An agent, or `human`.'),
    assigned_by: z
      .string()
      .optional()
      .describe('The person who did it. With `human`, that stops the open thread.'),
    call_id: z
      .string()
      .optional()
      .describe("The call with which an agent did it. The thread's own run goes on as the new agent."),
  }),
  ThreadStarted: event('Work on a message began.', {
    agent: name,
    execution_id: id,
    engine_id: z.string().optional().describe('The engine that runs it; absent for an external thread.'),
    provider: name.optional(),
    model: name.optional().describe("The agent's model, where it is known before the first step."),
    release,
    by_person: z
      .boolean()
      .optional()
      .describe('It belongs to a person, so no model is asked. `agent` is `human`.'),
  }),
  ThreadResumed: event('An engine claimed an open thread.', {
    engine_id: z.string(),
    taken_over_from: z.string().optional().describe('The engine that fell silent.'),
  }),
  ThreadReleased: event('An engine that is shutting down gave up the thread, or a recorded loop paused it.', {
    engine_id: z.string(),
  }),
  TurnsHeld: event(
    'The log lost its end, so these open turns may have done more than it shows. They stand still.',
    {
      turn_ids: z.array(id),
      loss_id: id.describe('The same for all that one loss holds.'),
    },
  ),
  HoldReleased: event("An operator let the conversation's held turns go on.", {}),
  ThreadStopRequested: event('Someone asked for the thread to stop.', { requested_by: z.string() }),
  NotesRecalled: event(
    "The owner's notes were fixed for this turn. It tells how they differ from the conversation's last.",
    { added: z.array(note), dropped: z.array(id) },
  ),
  StepCompleted: event('A model answered.', {
    step_id: id,
    ...inRun,
    provider: name,
    model: name,
    text: z.string(),
    reasoning: z.array(reasoning),
    calls: z.array(requestedCall),
    order: z
      .array(
        z.object({
          type: z.string(),
          length: count.optional(),
          provider_metadata: providerMetadata.optional(),
        }),
      )
      .optional()
      .describe(
        'How `reasoning`, each `call` and pieces of `text` followed each other, if not in the usual order.',
      ),
    max_parallel: z
      .int()
      .positive()
      .optional()
      .describe('How many of the calls may run at once, if not all.'),
    provider_calls: z.array(providerCall).optional().describe('Calls that the provider ran itself.'),
    output_json: z.string().optional().describe("A final answer that fits the agent's output schema."),
    output_error: z.string().optional().describe('Why a final answer does not fit that schema.'),
    no_answer: z
      .string()
      .optional()
      .describe('Why it holds neither an answer nor a call. Its run then fails.'),
    corrected: z
      .array(z.object({ text: z.string().optional(), correction: z.string() }))
      .optional()
      .describe(
        'Replies before this one that were of no use, each with what the model was then told. A text that `onReply` has not passed is not kept.',
      ),
    on_reply: verdict('onReply', '`passed`, `changed`, `refused` or `failed`'),
    release,
    instructions: z
      .array(z.object({ sha256: z.string(), text: z.string().optional() }))
      .optional()
      .describe(
        'Its parts, which a blank line joins. A text that is absent is in an earlier step of the conversation, or is the same for all and stored once.',
      ),
    active_tools: z
      .array(name)
      .optional()
      .describe("What the agent's `activeTools` gave. Its calls keep to that."),
    window: modelWindow,
    skip_history: z.boolean().optional().describe('Its text is not to be streamed to clients.'),
    finish_reason: z.string().optional(),
    provider_metadata: providerMetadata.optional(),
    ...totals,
    estimated,
    failed_requests: failedRequests,
  }),
  StepWaiting: event(
    'No model could answer, so a step waits for its providers. Totals are of its last tries.',
    {
      step_id: id,
      ...inRun,
      provider: name,
      model: name.describe('The first that it waits for.'),
      error: z.string().describe('What that model last failed with.'),
      models: z
        .array(z.object({ index: count, failed_tries: count }))
        .describe("All that it waits for: 0 is the agent's own model, and 1 its first fallback."),
      retry_at: time.describe('It is not tried again before this.'),
      gives_up_at: time.describe('The time of its last try.'),
      ...totals,
      estimated,
      failed_requests: failedRequests,
    },
  ),
  StepResumed: event('A step that waited is tried again.', { step_id: id, ...inRun }),
  ContextCompacted: event(
    'A model summarised the oldest turns, or the first steps of a long run. Later requests have the summary in their place.',
    {
      execution_id: inRun.execution_id,
      agent: name,
      provider: name,
      model: name,
      turns: count.describe("How many of the conversation's turns it covers, from the first."),
      steps: count
        .optional()
        .describe("If set, it covers this many of the run's steps, from the first, and no turn."),
      summary: z.string(),
      window: modelWindow,
      ...totals,
      estimated,
      failed_requests: failedRequests,
    },
  ),
  ActionStarted: event('A tool is about to run.', {
    ...ofCall,
    arguments: callArguments,
    arguments_text: z
      .string()
      .optional()
      .describe('Of an imported or recorded call, if `arguments` may have a number rounded: the exact JSON.'),
    attempt: z.int().positive(),
    ...toolSource,
    tool_version: toolVersion,
    member_execution_id: id
      .optional()
      .describe('The run that this call opens, when it delegates to a member.'),
    wait: wait.optional().describe('Who supplies the result, if the tool itself does not.'),
    ...onCall,
    callback_sha256: z.string().optional().describe("The hash of this attempt's callback token."),
    background: z.boolean().optional().describe("Its job's result will be a message, and not the call's."),
    durable: z
      .boolean()
      .optional()
      .describe('The tool has steps, and starts again after each sleep or crash.'),
    handoff: name.optional().describe('To whom the call hands the conversation over: an agent, or `human`.'),
  }),
  ToolStepStarted: event('A step of a durable tool is about to run, or a sleep has begun.', {
    ...ofToolStep,
    attempt: z.int().positive(),
    sleeps_until: time.optional(),
  }),
  ToolStepCompleted: event('A step of a durable tool returned, or a sleep is over.', {
    ...endOfToolStep,
    value_json: z.string().optional().describe('Absent for `undefined`.'),
  }),
  ToolStepFailed: event('A step of a durable tool ended without a value. The tool may catch that.', {
    ...endOfToolStep,
    reason: z.string().describe('`error`, or `outcome_unknown` if a crash cut it.'),
    error: z.string(),
    error_name: z.string().optional(),
    error_code: z.union([z.string(), z.number()]).optional(),
    public_error: publicError,
  }),
  ActionSleeping: event('A durable tool has only sleeps left to wait for, so it no longer runs.', {
    ...ofToolStep,
    until: time.describe('The end of `step`, which is the first of them to end.'),
    ran_ms: count.describe('How much of its `timeoutMs` the tool has used.'),
  }),
  FileAttached: event('A tool gave the user a file. The model is told only its name.', {
    ...ofCall,
    step: name.optional().describe('The step that did it, if any did.'),
    file: storedFile,
  }),
  ActionWaiting: event('A call waits for its result, from the front end or from the job that it started.', {
    ...ofCall,
    arguments: callArguments,
    wait,
    expires_at: time,
  }),
  ActionExecuted: event('A tool returned.', {
    ...ofCall,
    ...toolOutput,
    duration_ms: count,
    late_attempt: lateAttempt,
    structured: z
      .boolean()
      .optional()
      .describe("The output is JSON that fits a member agent's output schema."),
    finish_reason: cutReason,
    files: z.array(storedFile).optional().describe('The images and other files in the result.'),
    found_tools: z
      .array(name)
      .optional()
      .describe('What a search for tools found. The agent is offered them from now on.'),
    job_expires_at: time
      .optional()
      .describe('The call has only started a background job, whose result is awaited until then.'),
    on_result: onResult,
    supplied_by: suppliedBy,
    is_answer: answersQuestion,
    new_page: newPage,
    ends_turn: endsTurn,
    ...toolSource,
  }),
  ActionFailed: event('A call ended without a result.', {
    ...ofCall,
    error: z.string(),
    public_error: publicError,
    reason: failureReason,
    duration_ms: count,
    late_attempt: lateAttempt,
    partial_text: z
      .string()
      .optional()
      .describe('What a member agent had written when its run was cut short.'),
    ...cutStep,
    on_call: verdict('onCall', '`denied`, `failed`, or `changed` to arguments that do not fit'),
    on_result: onResult,
    supplied_by: suppliedBy,
    is_answer: answersQuestion,
    new_page: newPage,
    ends_turn: endsTurn,
    ...toolSource,
  }),
  ActionResultLate: event('A tool returned after its call was closed. History ignores this.', {
    ...ofCall,
    ...toolOutput,
    duration_ms: count,
    on_result: onResult,
  }),
  GatePaused: event("A call waits for a person's decision.", {
    gate_id: id,
    ...ofCall,
    arguments: callArguments,
    description: z.string(),
    agent_chain: z.array(name).describe("From the thread's agent down to the one that asks."),
    approvers: z
      .array(name)
      .optional()
      .describe("Only an admin, or someone of the owner's tenant with one of these roles, may decide."),
    tool_version: toolVersion,
    ...onCall,
    already_ran: z
      .string()
      .optional()
      .describe('Set if the same call ran in a superseded turn: `succeeded`, `failed` or `unknown`.'),
    expires_at: time,
  }),
  GateResolved: event('A gate closed.', {
    gate_id: id,
    call_id: z.string(),
    action_name: name,
    resolution,
    resolved_by: z
      .string()
      .nullable()
      .describe('Null when the gate expired or was outdated, or its thread failed.'),
    arguments: callArguments.optional().describe("After an approver's edit: what the tool gets."),
    sent_arguments: callArguments
      .optional()
      .describe("The edit as it was sent, if the tool's schema added to it."),
    outdated: z
      .string()
      .optional()
      .describe('It was cancelled when someone approved it, since its tool had changed in this way.'),
    reason: z.string().optional().describe('Why, in the words of whoever decided. The model is told.'),
    new_page: newPage,
  }),
  AlwaysWithdrawn: event('An "always" was taken back, so later calls to its tool wait at a gate again.', {
    gate_ids: z.array(id).describe('The gates at which it was given.'),
    withdrawn_by: z.string(),
  }),
  ThreadCompleted: event('The agent finished its turn.', {
    response: z.string().nullable(),
    replied_by: z.string().optional().describe('The person who wrote `response`.'),
    finish_reason: cutReason,
    ...totals,
  }),
  ThreadFailed: event('The thread could not go on.', {
    ...unfinished,
    error: z.string(),
    public_error: publicError,
    finish_reason: cutReason,
  }),
  ThreadStopped: event('The thread was stopped.', unfinished),
  FeedbackGiven: event('Someone rated a turn. It replaces their earlier rating of that turn.', {
    turn_id: id,
    score: z.literal([1, -1]),
    comment: z.string().optional(),
    given_by: z.string(),
    by_owner: byOwner.optional().describe("Whether the owner gave it. Without this, it replaces everyone's."),
  }),
  FeedbackWithdrawn: event('Someone took back their rating of a turn.', {
    turn_id: id,
    given_by: z.string(),
    by_owner: byOwner,
  }),
  V1RowImported: event('A conversation_messages row that v1 wrote, carried over as it is.', {
    id,
    role: z.string(),
    content: z.string(),
    created_at: time,
    last_activity: time
      .optional()
      .describe("The conversation's, if v1 went on writing after the first import."),
  }),
  ToolExecutionsRemoved: event('Ended calls were hidden from the tables. Their events stay.', {
    call_ids: z.array(z.string()).optional().describe('Absent for every call that has ended so far.'),
    removed_by: z.string(),
  }),
  StepsRemoved: event("A turn's member runs were hidden from the tables. Their events stay.", {
    turn_id: id,
    removed_by: z.string(),
  }),
};
