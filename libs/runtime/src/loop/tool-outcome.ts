// What a tool gave, as the log takes it: redacted, past `onResult`, and with its large parts stored.
import { deriveId, LIMITS } from '@threadlog/events';
import type { StoredFile } from '@threadlog/events';
import { messageOf, UNTIL_CLOSED } from '@threadlog/log';
import type { Redact } from '@threadlog/redaction';
import type { ToolOutcome } from '../core/actions';
import { publicErrorOf } from '../tools/public-error';
import { StepError } from '../tools/step-values';
import type { ToolOutput } from '../tools/tool';
import { valueIsMissing } from '../tools/tool-result';
import { afterOnResult } from './call-hooks';
import type { CallPlace } from './call-hooks';
import type { LimitWaiter } from './limit-waiter';
import type { Ports } from './ports';

export interface EndedCall extends CallPlace {
  redact: Redact;
  duration_ms: number;
}

const isTooLarge = (text: string) => Buffer.byteLength(text) > LIMITS.toolOutputBytes;
const tooLarge = (text: string) =>
  valueIsMissing(`its ${Buffer.byteLength(text)} bytes are over the limit of 64 MiB`);

export async function outcomeOfValue(
  ports: Ports,
  limits: LimitWaiter,
  call: EndedCall,
  returned: string | ToolOutput,
): Promise<ToolOutcome> {
  const { state, redact, duration_ms } = call;
  const output: ToolOutput = typeof returned === 'string' ? { text: returned } : returned;
  if (isTooLarge(output.text)) return { output: tooLarge(output.text), duration_ms };
  const judged = await afterOnResult(ports, call, { text: redact(output.text), isError: false });
  // The tool has had its effect, and a failure would invite the model, or a person, to repeat that.
  if ('failure' in judged)
    return { output: valueIsMissing(judged.failure), on_result: 'failed', duration_ms };
  const { on_result } = judged;
  if (isTooLarge(judged.text)) return { output: tooLarge(judged.text), on_result, duration_ms };
  const text = on_result === 'changed' ? redact(judged.text) : judged.text;
  const { bodies } = ports.log;
  const stored = await limits.retry(() => bodies.putOutput(state.id, text, UNTIL_CLOSED));
  const files: StoredFile[] = [];
  for (const { media_type, bytes } of output.files ?? []) {
    const ref = await limits.retry(() => bodies.putBytes(state.id, bytes, UNTIL_CLOSED));
    files.push({ id: deriveId(ref.key), media_type, ref });
  }
  return {
    ...stored,
    duration_ms,
    on_result,
    found_tools: output.foundTools,
    ...(files.length > 0 && { files }),
  };
}

export async function outcomeOfError(ports: Ports, call: EndedCall, thrown: unknown): Promise<ToolOutcome> {
  const { redact, duration_ms } = call;
  const reason =
    thrown instanceof StepError && thrown.reason === 'outcome_unknown' ? 'outcome_unknown' : 'error';
  const judged = await afterOnResult(ports, call, { text: redact(messageOf(thrown)), isError: true });
  if ('failure' in judged)
    return {
      reason,
      error: `The tool failed, and its error is withheld: ${judged.failure}.`,
      on_result: 'failed',
      duration_ms,
    };
  const { text, on_result } = judged;
  // What was meant for the end user may hold the same as what was changed.
  const public_error = on_result === 'changed' ? undefined : publicErrorOf(thrown, redact);
  return { reason, error: redact(text), public_error, on_result, duration_ms };
}
