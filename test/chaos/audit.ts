import { rideOutOutage } from '@threadlog/log-nats';
import { auditSleeps, auditSteers, isSteer, LongWorkCount } from './audit-long-work';

const ENDINGS = ['ThreadCompleted', 'ThreadFailed', 'ThreadStopped', 'MessageWithdrawn'];

const surplus = (values) => values.length - new Set(values).size;

/** Compares what clients were promised and what the World saw with the log and the tables. */
export async function audit(stack, { accepted, steers, withPerson, superseded, supplied, edits }) {
  const rows = await stack.sql(
    'SELECT conversation_id, role, content FROM conversation_messages ORDER BY created_at',
  );
  const rowsOf = new Map([...accepted.keys()].map((thread) => [thread, []]));
  for (const row of rows) rowsOf.get(row.conversation_id)?.push(row);
  const effects = stack.world.toolRuns
    .filter(({ name }) => name !== 'lookup')
    .map(({ args }) => `${args.effect} ${args.step}`);
  const ran = new Set(stack.world.toolRuns.map(({ args }) => args.effect));
  const results = await stack.sql(
    "SELECT input_params ->> 'effect' AS effect, output_result FROM tool_executions WHERE success AND tool_name IN ('ask', 'job')",
  );
  const stored = new Set(
    results.flatMap(({ effect, output_result }) => (output_result === `Result of ${effect}` ? effect : [])),
  );

  const faults = {
    lost: 0,
    duplicated: 0,
    misreported: 0,
    outOfOrder: 0,
    misled: 0,
    steersLost: 0,
    steersRepeated: 0,
  };
  const evidence = [];
  for (const [thread, prompts] of accepted) {
    const before = JSON.stringify(faults);
    const turns = turnsIn(rowsOf.get(thread));
    const { question, reply } = withPerson.get(thread) ?? {};
    const texts = turns.flatMap(({ said }) => said);
    const asked = texts.filter((text) => !isSteer(text) && text !== question);
    if (asked.join() !== prompts.filter((prompt) => asked.includes(prompt)).join()) faults.outOfOrder++;
    faults.duplicated += surplus(texts);
    for (const { said, tool_calls, assistant } of turns) {
      // No model answers the question, so its own `assistant` row is empty.
      const answers = said[0] === question ? ['', reply] : [`Answer to ${said.at(-1)}`];
      if (tool_calls.length > 1 || assistant.length > answers.length) faults.duplicated++;
      else if (assistant.join() !== answers.join()) faults.lost++;
    }
    if (question && !texts.includes(question)) faults.lost++;
    const lastRequest = stack.world.requestsFor(prompts.at(-1)).at(-1);
    faults.misled += misled(stack.world, lastRequest, thread, prompts, superseded);
    const steering = auditSteers(steers.get(thread), superseded, texts, lastRequest);
    faults.steersLost += steering.lost;
    faults.steersRepeated += steering.repeated;
    for (const prompt of prompts) {
      const turn = turns.find(({ said }) => said[0] === prompt);
      // An edit stops a turn that has not ended, which then has no rows.
      if (!turn) faults.lost += superseded.has(prompt) ? 0 : 1;
      else
        faults.misreported += misreported(
          turn.tool_calls.flatMap((content) => JSON.parse(content).calls),
          stack.world.scripts.get(prompt),
          (effect) => ran.has(effect) || supplied.has(effect),
        );
    }
    if (JSON.stringify(faults) !== before && evidence.length < 3)
      evidence.push(await describe(stack.log, thread, prompts));
  }

  // The cluster may still be recovering from the last fault.
  const log = await rideOutOutage('audit the log', () => readLog(stack.log));
  const [{ count }] = await stack.sql(
    'SELECT count(*)::int FROM conversation_heads WHERE quarantine IS NOT NULL',
  );
  const sleeps = auditSleeps(stack.world);
  const { longWork } = log;
  return {
    evidence,
    figures: {
      'accepted messages': [...accepted.values()].flat().length,
      events: log.events,
      'effects that must not repeat': effects.length,
      'results supplied to waiting calls': supplied.size,
      edits,
      'durable calls that slept and went on': sleeps.slept,
      steers: [...steers.values()].flat().length,
      'steers that joined a turn': longWork.joined,
      'handoffs to an agent': longWork.handoffs,
      'replies of a person': withPerson.size,
      takeovers: log.takeoverSeconds.length,
      'median seconds without progress before a takeover':
        log.takeoverSeconds[log.takeoverSeconds.length >> 1] ?? 0,
      'most seconds without progress before a takeover': log.takeoverSeconds.at(-1) ?? 0,
      'calls that ended outcome_unknown': log.unknown,
      'steps that ended outcome_unknown': longWork.unknownSteps,
    },
    violations: {
      'accepted messages lost': faults.lost,
      'accepted results lost': [...supplied].filter((effect) => !stored.has(effect)).length,
      'models misled by an edit': faults.misled,
      'effects repeated': surplus(effects),
      'sleeps ended early': sleeps.early,
      'values of steps changed': sleeps.changed,
      'steps started after a stop': longWork.startsAfterStop,
      'steers lost': faults.steersLost,
      'steers read twice': faults.steersRepeated,
      'turns completed with a steer unread': longWork.unreadSteers,
      'steps by an agent that had handed over': longWork.wrongAnswerers,
      'rows duplicated': faults.duplicated,
      'threads left open': log.openTurns.size,
      'calls missing or misreported': faults.misreported,
      'conversations out of order': faults.outOfOrder,
      'holes and forks in the log': log.breaks,
      'conversations quarantined': count,
    },
  };
}

/** Each `user` row begins a turn, and has its first message and then its steers. */
function turnsIn(rows) {
  const turns = [];
  for (const { role, content } of rows) {
    if (role === 'user') turns.push({ said: content.split('\n\n'), tool_calls: [], assistant: [] });
    else turns.at(-1)?.[role].push(content);
  }
  return turns;
}

/** Every call is shown once; a success really ran; and the only failure is an honest "unknown". */
function misreported(shown, script, hasRun) {
  const asked = script.filter(Array.isArray).flat();
  const isRight = ({ name, args }, entry) =>
    entry?.name === name &&
    (entry.error
      ? !['lookup', 'ask', 'transfer_to_billing'].includes(name) && entry.error.includes('outcome is unknown')
      : name === 'transfer_to_billing' || hasRun(args.effect));
  return (
    asked.filter((call, index) => !isRight(call, shown[index])).length +
    Math.max(0, shown.length - asked.length) +
    surplus(shown.map((entry) => entry.tool_call_id))
  );
}

/** The last request has the messages that stand and no others, and names every effect of those that do not. */
function misled(world, request, thread, prompts, superseded) {
  const said = (request?.messages ?? []).flatMap(({ role, content }) => (role === 'user' ? content : []));
  const standing = prompts.filter((prompt) => !superseded.has(prompt));
  const untold = world
    .runsIn(thread)
    .filter(
      ({ args: { effect } }) => superseded.has(effect.split('/')[0]) && !said.join().includes(`"${effect}"`),
    );
  return untold.length + (said.filter((text) => prompts.includes(text)).join() === standing.join() ? 0 : 1);
}

async function readLog(log) {
  const found = {
    events: 0,
    breaks: 0,
    unknown: 0,
    takeoverSeconds: [],
    openTurns: new Set(),
    longWork: new LongWorkCount(),
  };
  const last = new Map();
  for await (const batch of log.follow({ after: 0 })) {
    if (batch.length === 0) break;
    for (const { event } of batch) {
      const previous = last.get(event.subject);
      last.set(event.subject, event);
      found.events++;
      if (event.version !== (previous?.version ?? 0) + 1) found.breaks++;
      if (event.type === 'MessageReceived') found.openTurns.add(event.turnid);
      if (ENDINGS.includes(event.type)) found.openTurns.delete(event.turnid);
      if (event.type === 'MessageJoined') found.openTurns.delete(event.data.message_id);
      if (event.type === 'ActionFailed' && event.data.reason === 'outcome_unknown') found.unknown++;
      found.longWork.add(event);
      if (event.data.taken_over_from)
        found.takeoverSeconds.push(
          Math.round((Date.parse(event.time) - Date.parse(previous.time)) / 100) / 10,
        );
    }
  }
  found.takeoverSeconds.sort((a, b) => a - b);
  return found;
}

async function describe(log, thread, prompts) {
  const line = ({ cursor, event: { version, time, type, data } }) =>
    `  ${cursor} v${version} ${time} ${type} ${data.content ?? data.error ?? data.engine_id ?? ''}`;
  const events = await log.read(thread).then(
    (stored) => stored.map(line),
    (error) => [`  ${error.message}`],
  );
  return [`Conversation ${thread}, which accepted ${prompts.join(', ')}:`, ...events].join('\n');
}
