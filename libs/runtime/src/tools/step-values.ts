// What a step gives, on its way into the log and back out.
import { firstBytes, LIMITS } from '@threadlog/events';
import { messageOf } from '@threadlog/log';
import type { Redact } from '@threadlog/redaction';
import { valueNotStored } from '../core/durable-calls';
import type { StepFailure } from '../core/durable-calls';
import type { ToolStepEnd } from '../core/state';
import { publicErrorOf } from './public-error';
import { redactedJson } from './tool-result';

const LONGEST_LABEL = 256;

/** A step's stored error, as the tool gets it on every entry. */
export class StepError extends Error {
  readonly step: string;
  readonly reason: string;
  readonly code?: string | number;
  readonly publicMessage?: string;

  constructor(failure: StepFailure & { step: string; reason: string }) {
    super(failure.error);
    this.name = failure.error_name ?? 'Error';
    this.step = failure.step;
    this.reason = failure.reason;
    this.code = failure.error_code;
    this.publicMessage = failure.public_error;
  }
}

/** It never throws. */
export async function endingOfStep(
  run: () => unknown,
  redact: Redact,
): Promise<{ value_json?: string } | StepFailure> {
  let value: unknown;
  try {
    value = await run();
  } catch (thrown) {
    return failureOf(thrown, redact);
  }
  try {
    return { value_json: redactedJson(value, redact) };
  } catch (error) {
    return valueNotStored(`it cannot be written as JSON (${redact(messageOf(error)).split('\n', 1).join()})`);
  }
}

function failureOf(thrown: unknown, redact: Redact): StepFailure {
  const { name, code } = (thrown ?? {}) as { name?: unknown; code?: unknown };
  const label = (given: unknown) =>
    typeof given === 'string' ? firstBytes(redact(given), LONGEST_LABEL) : undefined;
  return {
    error: firstBytes(redact(messageOf(thrown)), LIMITS.errorBytes),
    error_name: label(name),
    error_code: typeof code === 'number' && Number.isFinite(code) ? code : label(code),
    public_error: publicErrorOf(thrown, redact),
  };
}

export function valueOfStep({ type, data }: ToolStepEnd): unknown {
  if (type === 'ToolStepFailed') throw new StepError(data);
  return data.value_json === undefined ? undefined : JSON.parse(data.value_json);
}
