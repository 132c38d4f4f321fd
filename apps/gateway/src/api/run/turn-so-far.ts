import type { Shape } from '@threadlog/api';
import type { RunResult } from '@threadlog/api/client';
import { firstBytes, HUMAN, ownerOf } from '@threadlog/events';
import type { Caller, StoredFile, ThreadlogEvent } from '@threadlog/events';
import { describeFiles, toolExecutionId } from '@threadlog/history';
import {
  argumentsOf,
  evolve,
  isLeftToPerson,
  isOpen,
  isTurnPaused,
  listOfToolSteps,
  NEW_TURN,
  textOfResult,
} from '@threadlog/turn';
import type { CallResult, FollowedCall } from '@threadlog/turn';
import { threadNotFound } from '../../conversations/conversations';
import { eventTime, gateOfEvent, toolStep } from '../present';
import { offeredGate } from '../present-gates';

/** Of all its calls together. A request keeps them in memory while it waits. */
const RESULT_BYTES = 1024 * 1024;

type RunCall = Shape<'RunCall'>;
type Result = Pick<RunCall, 'output' | 'error' | 'truncated'> & { files?: StoredFile[] };

/** What `POST /api/run` answers, from a turn's events as its caller may see them. */
export class TurnSoFar {
  private turn = NEW_TURN;
  private reason: string | null = null;
  private readonly results = new Map<string, Result>();
  private resultBytesLeft = RESULT_BYTES;

  constructor(
    readonly conversationId: string,
    readonly turnId: string,
  ) {}

  add(event: ThreadlogEvent): void {
    this.turn = evolve(this.turn, event);
    if (event.type === 'ActionExecuted' || event.type === 'ActionFailed') this.addResult(event);
    if (event.type === 'ThreadFailed' || event.type === 'ThreadStopped') this.reason = event.data.reason;
    if (event.type === 'MessageWithdrawn') this.reason = 'withdrawn';
  }

  get hasEnded(): boolean {
    return this.turn.ending !== undefined;
  }

  get rests(): boolean {
    return this.hasEnded || (isTurnPaused(this.turn) && !this.turn.isStopping);
  }

  /** The answer that fitted an output schema, as the model wrote it. */
  get outputJson(): string | undefined {
    const { ending, runs, ownRunId = '' } = this.turn;
    return ending?.outcome === 'completed' ? runs.get(ownRunId)?.closingSteps.at(-1)?.output_json : undefined;
  }

  resultFor(caller: Caller): RunResult {
    const { ending, calls, gates } = this.turn;
    const openGates = ending ? [] : [...gates.values()];
    return {
      thread_id: this.conversationId,
      turn_id: this.turnId,
      state: this.state(),
      response: ending?.text || null,
      output: JSON.parse(this.outputJson ?? 'null'),
      finish_reason: ending?.outcome === 'completed' ? ending.cutBy : undefined,
      reason: this.reason,
      assigned_to: isLeftToPerson(this.turn) ? HUMAN : undefined,
      error: ending?.outcome === 'failed' ? ending.error : null,
      calls: [...calls.values()].map((call) => this.shown(call)),
      gates: openGates.map((gate) => offeredGate(gateOfEvent(gate), { caller, owner: ownerOf(gate) })),
    };
  }

  private state(): RunResult['state'] {
    const { ending, ownRunId } = this.turn;
    if (ending?.outcome === 'erased') throw threadNotFound();
    if (ending) return ending.outcome;
    if (ownRunId === undefined) return 'queued';
    return this.rests ? 'paused' : 'running';
  }

  private addResult(result: CallResult): void {
    const whole = textOfResult(result);
    const text = firstBytes(whole, this.resultBytesLeft);
    this.resultBytesLeft -= Buffer.byteLength(text);
    const success = result.type === 'ActionExecuted' ? result.data : undefined;
    this.results.set(result.data.call_id, {
      ...(success ? { output: text, files: success.files } : { error: text }),
      truncated: text.length < whole.length || success?.output_ref !== undefined || undefined,
    });
  }

  private shown(call: FollowedCall): RunCall {
    const wait = isOpen(call) ? call.wait : undefined;
    const result = this.results.get(call.id);
    const files = [...(result?.files ?? []), ...(call.attachments ?? [])];
    return {
      id: toolExecutionId(this.conversationId, this.turnId, call.id),
      call_id: call.id,
      name: call.name,
      agent: call.agent,
      arguments: argumentsOf(call),
      status: call.status,
      wait: wait?.kind,
      expires_at: wait && eventTime(wait.expiresAt),
      sleeps_until: call.sleep && eventTime(call.sleep.until),
      steps: call.steps && listOfToolSteps(call.steps, !isOpen(call)).map(toolStep),
      ...result,
      files: files.length > 0 ? describeFiles(this.conversationId, files) : undefined,
    };
  }
}
