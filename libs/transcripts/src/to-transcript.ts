import { assistantStep } from './assistant-step';
import { BadRecord } from './bad-record';
import { contentParts, resultText, textOf, type Warn } from './content';
import { isAbsent, isList, isObject, optionalString, recordedId, type JsonObject } from './fields';
import type { Conversation } from './find-messages';
import { OpenCalls } from './open-calls';
import type { Transcript, TranscriptTurn } from './types';

interface Draft {
  systemPrompts: string[];
  turns: TranscriptTurn[];
  openCalls: OpenCalls;
}

export function toTranscript({ messages, system }: Conversation): {
  transcript: Transcript;
  warnings?: string[];
} {
  const draft: Draft = { systemPrompts: [], turns: [], openCalls: new OpenCalls() };
  const warnings = new Set<string>();
  const within = (place: string, read: (warn: Warn) => void) => {
    try {
      read((warning) => warnings.add(`${place}: ${warning}`));
    } catch (error) {
      throw error instanceof BadRecord ? new BadRecord(`${place}: ${error.message}`) : error;
    }
  };

  within('System prompt', (warn) => draft.systemPrompts.push(textOf(system, warn)));
  messages.forEach((message, index) =>
    within(`Message ${index + 1}`, (warn) => addMessage(draft, message, warn)),
  );

  const prompt = draft.systemPrompts.filter((text) => text !== '').join('\n\n');
  return {
    transcript: { ...(prompt !== '' && { system: prompt }), turns: draft.turns },
    ...(warnings.size > 0 && { warnings: [...warnings] }),
  };
}

function addMessage(draft: Draft, message: unknown, warn: Warn): void {
  if (!isObject(message)) throw new BadRecord('A message must be an object with "role" and "content".');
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
      return addAssistantMessage(draft, message, warn);
    case 'tool':
    case 'function':
      return addToolMessage(draft, message, warn);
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

function addAssistantMessage(draft: Draft, message: JsonObject, warn: Warn): void {
  const step = assistantStep(message, warn);
  draft.openCalls.addStep(step.calls);
  const turn = draft.turns.at(-1);
  if (turn) turn.steps.push(step);
  else draft.turns.push({ user: '', steps: [step] });
}

function addToolMessage(draft: Draft, message: JsonObject, warn: Warn): void {
  const text = resultText(requiredContent(message), warn);
  // OpenAI's form has no error flag, so the wording is all there is unless the recorder added one.
  const isError = typeof message.is_error === 'boolean' ? message.is_error : text.startsWith('Error');
  const listsIds = isAbsent(message.tool_call_id) && isList(message.tool_call_ids);
  const ids = listsIds ? [message.tool_call_ids].flat() : [];
  for (const id of ids.length > 0 ? ids : [message.tool_call_id]) {
    draft.openCalls.answer(recordedId(id), optionalString(message, 'name'), { text, isError });
  }
}

function requiredContent(message: JsonObject): unknown {
  if (!('content' in message))
    throw new BadRecord('"content" is missing. Use the OpenAI chat or Anthropic Messages form.');
  return message.content;
}
