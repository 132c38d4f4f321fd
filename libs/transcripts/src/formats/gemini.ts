import { omit } from 'es-toolkit/object';
import { BadRecord } from '../bad-record';
import { textOf, type Warn } from '../content';
import { isFilled, isList, isNil, isObject, requiredString, type JsonObject } from '../fields';
import { warnOfField } from '../unread-fields';
import { valueText } from './ai-sdk-parts';
import { hasChatFields, thinking, toolUse, type Format } from './format';
import { mediaPart, messagesOfParts, resultPart, textPart } from './mixed-parts';

const ROLES = new Map([
  ['model', 'assistant'],
  ['function', 'tool'],
]);
const DATA_FIELDS = [
  'functionCall',
  'functionResponse',
  'executableCode',
  'codeExecutionResult',
  'toolCall',
  'toolResponse',
  'inlineData',
  'fileData',
  'text',
];
const NOTE_FIELDS = ['thought', 'thoughtSignature', 'videoMetadata', 'mediaResolution', 'partMetadata'];
const CODE_TOOL = 'code_execution';

/** Gemini's `Content`, as REST has it or as the Python SDK dumps it. A stream leaves one for each chunk. */
export const gemini: Format = {
  recognises(message) {
    if (isFilled(message.content) || !('parts' in message || message.role === 'model')) return false;
    const parts = partsOf(message);
    if (hasChatFields(message) || parts.some(isTagged)) return false;
    const isOwn = (part: unknown) => (isObject(part) ? dataFieldOf(inCamelCase(part)) : message.role);
    return message.role === 'model' || parts.some(isOwn);
  },
  givesStepPieces: true,
  hasLooseIds: true,
  rewrite(message, warn) {
    const role = typeof message.role === 'string' && message.role ? message.role.toLowerCase() : 'user';
    const parts = partsOf(message).flatMap((part) => rewritePart(part, warn));
    return messagesOfParts(ROLES.get(role) ?? role, omit(message, ['parts']), parts);
  },
};

/** The API takes one part in place of a list, and the SDKs a string in place of a part. */
const partsOf = ({ parts }: JsonObject): unknown[] => (isList(parts) ? parts : isNil(parts) ? [] : [parts]);

/** Gemini's parts have no field that names their kind. The AI SDK's and A2A's do. */
const isTagged = (part: unknown) => isObject(part) && !isNil(part.type ?? part.kind);

const dataFieldOf = (part: JsonObject) => DATA_FIELDS.find((field) => !isNil(part[field]));

const camelCase = (key: string) => key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());

/** One level only, since the keys of arguments and results are the user's. Null fields are dropped. */
export function inCamelCase(object: unknown): JsonObject {
  const fields = Object.entries(isObject(object) ? object : {}).filter(([, value]) => !isNil(value));
  return Object.fromEntries(fields.map(([key, value]) => [camelCase(key), value]));
}

function rewritePart(recorded: unknown, warn: Warn): JsonObject[] {
  if (typeof recorded === 'string') return [textPart(recorded)];
  if (!isObject(recorded)) throw new BadRecord('Each of "parts" must be an object.');
  const part = inCamelCase(recorded);
  if (isFilled(part.thoughtSignature)) warn("Gemini's thought signatures cannot be kept.");
  // The API allows a part one kind of data, but recorders also put text beside a call.
  return Object.keys(part)
    .filter((field) => !NOTE_FIELDS.includes(field))
    .flatMap((field) => rewriteData(field, part, warn));
}

function rewriteData(field: string, part: JsonObject, warn: Warn): JsonObject[] {
  const data = inCamelCase(part[field]);
  switch (field) {
    case 'text':
      return part.thought === true ? thinking(requiredString(part, 'text')) : [textPart(part.text)];
    case 'functionCall':
      if (isFilled(data.partialArgs)) warnOfField('partialArgs', warn);
      return [toolUse(data.id, requiredString(data, 'name'), data.args)];
    case 'toolCall':
      return [toolUse(data.id, requiredString(data, 'toolType'), data.args)];
    case 'functionResponse':
    case 'toolResponse':
      return [resultOf(data, warn)];
    case 'executableCode':
      return [toolUse(data.id, CODE_TOOL, omit(data, ['id']))];
    case 'codeExecutionResult':
      return [
        resultPart(
          data.id,
          CODE_TOOL,
          valueText(data.output),
          /FAILED|DEADLINE/.test(valueText(data.outcome)),
        ),
      ];
    case 'inlineData':
    case 'fileData':
      return [mediaPart(data.mimeType)];
    default:
      if (!isFilled(part[field])) return [];
      if (dataFieldOf(part) === undefined) return [{ type: field }];
      warnOfField(field, warn);
      return [];
  }
}

function resultOf(data: JsonObject, warn: Warn): JsonObject {
  const { id, name, toolType, response } = data;
  const files = partsOf(data).flatMap((part) => rewritePart(part, warn));
  // The API reserves the key `error` for a call that failed.
  const isError = isObject(response) && (isFilled(response.error) || response.error === true);
  return resultPart(id, name ?? toolType, textOf([valueText(response), ...files], warn), isError);
}
