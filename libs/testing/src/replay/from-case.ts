// A case becomes the same recorded turn that the log gives, so one mechanism replays both.
import { List, Map, Set } from 'immutable';
import { deriveId, IMPORTED_AGENT, NO_USAGE } from '@threadlog/events';
import type { Draft } from '@threadlog/events';
import type { Conversation, Message } from '@threadlog/runtime';
import { CaseDrafts } from './case-drafts';
import { CaseFiles } from './case-files';
import type { Case } from './case-format';
import { recordedTurns } from './past-turns';
import type { RecordedTurn } from './past-turns';
import { NO_RESULT } from './recorded-result';
import { asStored } from './stored-drafts';

export function turnOfCase(given: Case, line: number): RecordedTurn {
  const { ctx, input, reply, agent = IMPORTED_AGENT, name, expect, results } = given;
  const conversationId = ctx.conversationId ?? deriveId('case', name ?? '', input, reply);
  const turnid = given.turn_id ?? deriveId(conversationId, 'turn', input, given.history.length);
  const files = new CaseFiles(conversationId);
  const writer = new CaseDrafts(turnid, files, given.model);
  const past = pastOf(given.history, files, writer);
  const execution_id = deriveId(turnid, 'run');
  const isExternal = given.external ?? given.agent === undefined;
  const totals = { usage: given.usage ?? NO_USAGE, cost_usd: given.cost_usd ?? null };
  const drafts: Draft[] = [
    { type: 'MessageReceived', turnid, data: messageOf(given, turnid, files) },
    {
      type: 'ThreadStarted',
      turnid,
      data: { agent, execution_id, engine_id: isExternal ? undefined : 'case' },
    },
    ...writer.ofRun({ execution_id, agent }, given.steps, reply),
    { type: 'ThreadCompleted', turnid, data: { response: reply, ...totals } },
  ];
  const [turn] = recordedTurns(asStored(drafts, conversationId, ctx, given.time));
  if (!turn) throw new Error(`The case of line ${line} has no turn.`);
  const before: Conversation = {
    ...turn.before,
    ...past,
    foundTools: Map(given.found_tools ?? {}),
    windows: Map(given.context_windows ?? {}),
  };
  const notes = given.notes?.map(({ text, id = deriveId('note', text) }) => ({ id, text }));
  const ofCase = { line, name, expect, results };
  return {
    ...turn,
    before,
    notes,
    time: given.time,
    feedback: given.feedback,
    readBody: files.readBody,
    ofCase,
  };
}

function messageOf(given: Case, turnId: string, files: CaseFiles) {
  const { roles, context, page } = given.ctx;
  const { page_context, client_tools, output_schema } = given;
  return {
    content: given.input,
    ...files.field(given.files),
    roles: roles ?? (context && []),
    context,
    page,
    tools: given.grant,
    page_context,
    client_tools,
    output_schema,
    mission_chain: given.firing ? [turnId] : undefined,
    blocked_reply: given.blocked ? given.reply : undefined,
  };
}

function pastOf(history: Case['history'], files: CaseFiles, writer: CaseDrafts) {
  const turns: Message[][] = [];
  const summaries = [];
  for (const message of history) {
    if (message.role === 'summary') {
      summaries.push({ turns: turns.length, summary: message.content });
      continue;
    }
    const beginsTurn =
      message.role === 'user' ? !message.steer && !message.same_turn : message.role === 'taken_back';
    if (beginsTurn || turns.length === 0) turns.push([]);
    turns.at(-1)?.push(...shownOf(message, files, writer));
  }
  const past = List(turns.map((messages) => ({ version: 0, messages, effects: [] })));
  return { past, summaries: List(summaries), callIds: Set(writer.callIds) };
}

function shownOf(message: Case['history'][number], files: CaseFiles, writer: CaseDrafts): Message[] {
  if (message.role === 'user')
    return [
      {
        role: 'user',
        text: message.content,
        ...(message.steer && { isSteer: true }),
        ...files.field(message.files),
      },
    ];
  if (message.role !== 'assistant') return [];
  const made = message.calls.map((call) => ({ call, asked: writer.requested(call) }));
  const results = made.map(({ call, asked }) => ({
    callId: asked.call_id,
    name: call.name,
    text: call.result ?? call.error ?? NO_RESULT.error,
    isError: call.result === undefined,
    ...files.field(call.files),
  }));
  const reply: Message = {
    role: 'assistant',
    text: message.content,
    reasoning: [],
    calls: made.map(({ asked }) => asked),
  };
  return results.length > 0 ? [reply, { role: 'tool', results }] : [reply];
}
