import { omit } from 'es-toolkit/object';
import { BadRecord } from '../bad-record';
import type { Warn } from '../content';
import { isFilled, isList, isObject, isPlainName, requiredString, type JsonObject } from '../fields';
import { denialText, spokenParts, toolMessage, valueText } from './ai-sdk-parts';
import { hasChatFields, toolUse, warnLeftOut, type Format } from './format';
import { Steps } from './steps';
import { partsOfUiMessage, UI_FIELDS } from './ui-parts';

const ROLES: unknown[] = ['system', 'user', 'assistant'];
const STATES_WITHOUT_RESULT = /^(input-(streaming|available)|approval-(requested|responded))$/;

/** The AI SDK's `UIMessage`, of versions 4 to 6. */
export const uiMessage: Format = {
  recognises(message) {
    if (message.role === 'data') return true;
    const hasContentParts = typeof message.content !== 'string' && isFilled(message.content);
    if (!ROLES.includes(message.role) || hasContentParts || hasChatFields(message)) return false;
    return (
      hasUiParts(message) || isFilled(message.toolInvocations) || isFilled(message.experimental_attachments)
    );
  },
  rewrite(message, warn) {
    if (message.role === 'data') {
      warn('A message with the role data cannot be kept, and was left out.');
      return [];
    }
    const fields = omit(message, UI_FIELDS);
    const parts = partsOfUiMessage(message, warn).filter((part) => {
      // These go beside a reply. A marker for one would pass for the reply's text.
      const isAside = /^(source$|source-|data-)/.test(String(part.type));
      if (isAside) warnLeftOut('A part', part.type, warn);
      return !isAside;
    });
    if (message.role === 'assistant') return stepsOf(parts, warn).finish(fields);
    return [{ ...fields, content: parts.filter((part) => part.type !== 'step-start') }];
  },
};

function hasUiParts({ id, parts }: JsonObject): boolean {
  if (!isList(parts)) return false;
  // A reply that was stopped at once has an id and no parts.
  if (parts.length === 0) return typeof id === 'string';
  return parts.every(isUiPart);
}

function isUiPart(part: unknown): boolean {
  return isObject(part) && typeof (part.type === 'text' ? part.text : part.type) === 'string';
}

function stepsOf(parts: JsonObject[], warn: Warn): Steps {
  const steps = new Steps();
  let stepNumber: unknown;
  for (const part of parts) {
    const type = String(part.type);
    if (type === 'step-start') {
      steps.endStep();
    } else if (type === 'dynamic-tool' || type.startsWith('tool-')) {
      if (steps.hasCalls && part.step !== stepNumber) steps.endStep();
      stepNumber = part.step;
      const toolName =
        type === 'dynamic-tool' ? requiredString(part, 'toolName') : type.slice('tool-'.length);
      steps.add(toolUse(part.toolCallId, toolName, part.input ?? part.rawInput));
      const result = resultOf({ ...part, toolName }, warn);
      if (result) steps.addResult(result);
    } else {
      for (const spoken of spokenParts(part, warn)) {
        if (steps.hasCalls) steps.endStep();
        steps.add(spoken);
      }
    }
  }
  return steps;
}

function resultOf(part: JsonObject, warn: Warn): JsonObject | undefined {
  const { state } = part;
  if (typeof state !== 'string') throw new BadRecord('A tool part needs a "state".');
  if (state === 'output-denied') return toolMessage(part, denialText(part.approval), true);
  if (isFilled(part.approval)) warn('The "approval" of a call cannot be kept, and was left out.');
  if (state === 'output-error') return toolMessage(part, valueText(part.errorText), true);
  if (state === 'output-available') {
    if (part.preliminary === true) warn('A preliminary output was taken as the result of its call.');
    return toolMessage(part, valueText(part.output), false);
  }
  if (!STATES_WITHOUT_RESULT.test(state)) {
    warn(`The tool state ${isPlainName(state) ? state : 'given'} is not known; its call has no result.`);
  }
  return undefined;
}
