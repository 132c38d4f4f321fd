import { takeWhile } from 'es-toolkit/array';
import { BadRecord } from '../bad-record';
import type { Warn } from '../content';
import { isFilled, isList, isNil, isObject, type JsonObject } from '../fields';
import { valueText } from '../formats/ai-sdk-parts';
import { systemText } from '../formats/system-prompt';
import { isMessageList, speakerOf } from '../is-message';
import { parsedBody } from '../parsed-body';
import { attributesOf, timesOf, traceOf } from './find-spans';

const MODEL_OPERATIONS: unknown[] = [undefined, 'chat', 'generate_content', 'text_completion', 'completion'];
const SYSTEM_ROLES: unknown[] = ['system', 'developer'];

export interface SpanFacts {
  trace?: string;
  conversation?: string;
  start: number;
  end: number;
}

export interface MessagesSpan extends SpanFacts {
  kind: 'messages';
  /** The span of an agent or a workflow, which sums up the calls to a model beneath it. */
  isSummary: boolean;
  /** The system prompt, as messages. */
  system: unknown[];
  input: unknown[];
  output: unknown[];
  warnings: string[];
}

export interface ToolRun extends SpanFacts {
  kind: 'tool';
  id: string;
  name: string;
  argumentsText?: string;
  result?: string;
  isError: boolean;
}

export type SpanContent = MessagesSpan | ToolRun | (SpanFacts & { kind: 'other' });

type Attributes = ReturnType<typeof attributesOf>;

export function readSpan(span: JsonObject): SpanContent {
  const attribute = attributesOf(span);
  const conversation = textIfAny(attribute('gen_ai.conversation.id'));
  const facts = { trace: traceOf(span), conversation, ...timesOf(span) };
  const operation = attribute('gen_ai.operation.name');
  if (operation === 'execute_tool') return { ...facts, ...toolRun(span, attribute) };
  if (operation === 'embeddings') return { ...facts, kind: 'other' };

  const input = messagesIn(attribute, 'gen_ai.input.messages', 'user');
  const output = messagesIn(attribute, 'gen_ai.output.messages', 'assistant');
  if (input.length + output.length === 0) return { ...facts, kind: 'other' };
  const isSummary = !MODEL_OPERATIONS.includes(operation);
  const asksForChoices = Number(attribute('gen_ai.request.choice.count')) > 1;
  const hasChoices = !isSummary && output.length > 1 && (asksForChoices || output.every(isWholeReply));
  const warnings = hasChoices ? [`Only the first of ${output.length} choices is read.`] : [];
  const leading = takeWhile(input, (message) => isObject(message) && SYSTEM_ROLES.includes(message.role));
  const instructions = instructionsIn(attribute, (warning) => warnings.push(warning));
  return {
    ...facts,
    kind: 'messages',
    isSummary,
    system: [...instructions, ...leading],
    input: input.slice(leading.length),
    output: hasChoices ? output.slice(0, 1) : output,
    warnings,
  };
}

const textIfAny = (value: unknown) => (isNil(value) || value === '' ? undefined : valueText(value));

function instructionsIn(attribute: Attributes, warn: Warn): unknown[] {
  const recorded = attribute('gen_ai.system_instructions') ?? attribute('gen_ai.system.instructions');
  const parsed = typeof recorded === 'string' ? parsedBody(recorded) : undefined;
  const instructions = isList(parsed) ? parsed : recorded;
  if (isMessageList(instructions))
    return instructions.filter(isObject).map((message) => ({ ...message, role: 'system' }));
  const content = systemText(instructions, warn);
  return content === '' ? [] : [{ role: 'system', content }];
}

function messagesIn(attribute: Attributes, name: string, role: string): unknown[] {
  const parsed = (value: unknown) => (typeof value === 'string' ? (parsedBody(value) ?? value) : value);
  const recorded = attribute(name);
  const value = parsed(recorded);
  if (!isFilled(value)) return [];
  const items = isList(value) ? value.map(parsed) : [value];
  if (isMessageList(items)) return items;
  if (typeof value === 'string' && /^\s*\[\s*\{/.test(value)) {
    throw new BadRecord(
      `"${name}" is not valid JSON. A limit on the length of attributes may have cut it off.`,
    );
  }
  // Spans of agents often have the bare question and answer here.
  return [{ role, content: valueText(recorded) }];
}

/** By the conventions each output message is one choice, but some instrumentations give one for each piece of a reply. */
function isWholeReply(message: unknown): boolean {
  if (!isObject(message) || speakerOf(message) !== 'assistant') return false;
  const types = isList(message.parts) ? message.parts.filter(isObject).map(({ type }) => type) : [];
  return isFilled(message.finish_reason) && types.includes('text') && !types.includes('tool_call');
}

function toolRun(span: JsonObject, attribute: Attributes): Omit<ToolRun, keyof SpanFacts> {
  const status = isObject(span.status) ? span.status : {};
  const errorType = attribute('error.type');
  const isError = !isNil(errorType) || /^2$|ERROR$/i.test(valueText(status.code ?? status.status_code));
  const error = isError
    ? (textIfAny(status.message ?? status.description) ?? textIfAny(errorType) ?? '')
    : undefined;
  const result = attribute('gen_ai.tool.call.result');
  return {
    kind: 'tool',
    id: textIfAny(attribute('gen_ai.tool.call.id')) ?? '',
    name: textIfAny(attribute('gen_ai.tool.name')) ?? 'unknown',
    argumentsText: textIfAny(attribute('gen_ai.tool.call.arguments')),
    result: isNil(result) ? error : valueText(result),
    isError,
  };
}
