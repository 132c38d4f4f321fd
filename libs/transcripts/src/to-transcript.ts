import { assistantStep } from './assistant-step';
import { BadRecord } from './bad-record';
import { contentParts, resultText, textOf, type Warn } from './content';
import { isNil, isList, isObject, optionalString, recordedId, type JsonObject } from './fields';
import type { FoundConversation } from './find-messages';
import { formatsAmong, type Format, type FormatOf } from './formats';
import { systemText } from './formats/system-prompt';
import { UnansweredCalls } from './open-calls';
import type { Transcript, TranscriptStep, TranscriptTurn } from './types';
import { warnOfUnreadFields } from './unread-fields';

interface Draft {
  systemPrompts: string[];
  turns: TranscriptTurn[];
  openCalls: UnansweredCalls;
  /** The step of the latest message, if that was the assistant's. */
  openStep?: { step: TranscriptStep; isInPieces: boolean };
}

export function toTranscript(
  conversation: FoundConversation,
  formatOf: FormatOf = formatsAmong(conversation.messages),
  onReadInPart?: (message: JsonObject) => void,
): {
  transcript: Transcript;
  warnings?: string[];
} {
  const draft: Draft = { systemPrompts: [], turns: [], openCalls: new UnansweredCalls() };
  const warnings = new Set(conversation.warnings);
  const within = (place: string, read: (warn: Warn) => void) => {
    try {
      read((warning) => warnings.add(`${place}: ${warning}`));
    } catch (error) {
      throw error instanceof BadRecord ? new BadRecord(`${place}: ${error.message}`) : error;
    }
  };

  within('System prompt', (warn) => draft.systemPrompts.push(systemText(conversation.system, warn)));
  let isAnyRead = false;
  conversation.messages.forEach((recorded, index) =>
    within(`Message ${index + 1}`, (warnOfMessage) => {
      if (!isObject(recorded)) throw new BadRecord('A message must be an object with "role" and "content".');
      const warn: Warn = (warning) => {
        warnOfMessage(warning);
        onReadInPart?.(recorded);
      };
      if (conversation.stepStarts?.has(index)) draft.openStep = undefined;
      const format = formatOf(recorded);
      for (const message of format?.rewrite(recorded, warn) ?? [recorded]) {
        addMessage(draft, message, format, warn);
        warnOfUnreadFields(message, warn);
        isAnyRead = true;
      }
    }),
  );
  if (!isAnyRead) throw new BadRecord(`No message in the list can be read. ${[...warnings][0] ?? ''}`.trim());

  const prompt = draft.systemPrompts.filter((text) => text !== '').join('\n\n');
  return {
    transcript: { ...(prompt !== '' && { system: prompt }), turns: draft.turns },
    ...(warnings.size > 0 && { warnings: [...warnings] }),
  };
}

function addMessage(draft: Draft, message: JsonObject, format: Format | undefined, warn: Warn): void {
  if (message.role !== 'assistant') draft.openStep = undefined;
  switch (message.role) {
    case 'system':
    case 'developer':
      if (draft.turns.length > 0)
        warn('A system message in mid-conversation was moved to the system prompt.');
      draft.systemPrompts.push(textOf(requiredContent(message), warn));
      return;
    case 'user':
      return addUserMessage(draft, message, warn);
    case 'assistant':
      return addAssistantMessage(draft, message, format?.givesStepPieces === true, warn);
    case 'tool':
    case 'function':
      return addToolMessage(
        draft,
        format?.hasLooseIds ? withoutUnknownId(draft, message, warn) : message,
        warn,
      );
    default:
      throw new BadRecord('"role" must be system, developer, user, assistant, tool or function.');
  }
}

/** Anthropic's form sends results as user messages; only one that says something more starts a turn. */
function addUserMessage(draft: Draft, message: JsonObject, warn: Warn): void {
  const parts = contentParts(requiredContent(message));
  const results = parts.filter((part) => part.type === 'tool_result');
  for (const result of results) {
    draft.openCalls.answer(recordedId(result.tool_use_id), undefined, {
      text: resultText(result.content, warn),
      isError: result.is_error === true,
    });
  }
  const user = textOf(
    parts.filter((part) => part.type !== 'tool_result'),
    warn,
  );
  if (results.length === 0 || user !== '') draft.turns.push({ user, steps: [] });
}

function addAssistantMessage(draft: Draft, message: JsonObject, isPiece: boolean, warn: Warn): void {
  const step = assistantStep(message, warn);
  const { openStep } = draft;
  if (openStep && (isPiece || openStep.isInPieces)) {
    extendStep(openStep.step, step);
    openStep.isInPieces = true;
    draft.openCalls.extendStep(step.calls);
    return;
  }
  draft.openStep = { step, isInPieces: isPiece };
  draft.openCalls.addStep(step.calls);
  const turn = draft.turns.at(-1);
  if (turn) turn.steps.push(step);
  else draft.turns.push({ user: '', steps: [step] });
}

function extendStep(step: TranscriptStep, { text, reasoning, calls, cutBy }: TranscriptStep): void {
  step.text += step.text !== '' && text !== '' ? `\n\n${text}` : text;
  for (const part of reasoning) step.reasoning.push(part);
  for (const call of calls) step.calls.push(call);
  if (cutBy) step.cutBy = cutBy;
}

/** A result with no id goes to the first call of its tool that awaits one. */
function withoutUnknownId({ openCalls }: Draft, result: JsonObject, warn: Warn): JsonObject {
  const id = recordedId(result.tool_call_id);
  if (id === '' || openCalls.knows(id)) return result;
  if (!openCalls.knows('')) warn('No call has the id of a result, so they were paired by their order.');
  return { ...result, tool_call_id: undefined };
}

function addToolMessage(draft: Draft, message: JsonObject, warn: Warn): void {
  const text = resultText(requiredContent(message), warn);
  // OpenAI's form has no error flag, so the wording is all there is unless the recorder added one.
  const isError = typeof message.is_error === 'boolean' ? message.is_error : text.startsWith('Error');
  const listsIds = isNil(message.tool_call_id) && isList(message.tool_call_ids);
  const ids = listsIds ? [message.tool_call_ids].flat() : [];
  for (const id of ids.length > 0 ? ids : [message.tool_call_id]) {
    draft.openCalls.answer(recordedId(id), optionalString(message, 'name'), { text, isError });
  }
}

function requiredContent(message: JsonObject): unknown {
  if (!('content' in message))
    throw new BadRecord('"content" is missing, and there are no "parts" that each have a "type".');
  return message.content;
}
