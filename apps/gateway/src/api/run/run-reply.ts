import type { FastifyReply } from 'fastify';
import type { RunResult } from '@threadlog/api/client';
import type { Caller } from '@threadlog/events';
import type { TurnSoFar } from './turn-so-far';

/** Gives the body, and sets how it is sent. */
export function replyWith(turn: TurnSoFar, caller: Caller, reply: FastifyReply): RunResult {
  const result = turn.resultFor(caller);
  const { outputJson } = turn;
  if (outputJson)
    reply.type('application/json; charset=utf-8').serializer(() => withExactOutput(result, outputJson));
  // The wait may have ended because the gateway stops, which an open connection would hold up.
  if (!turn.rests) reply.status(202).header('connection', 'close');
  return result;
}

/** Parsing rounds long numbers, so the model's own text takes the value's place. */
function withExactOutput(result: RunResult, outputJson: string): string {
  const others = JSON.stringify({ ...result, output: undefined });
  return `${others.slice(0, -1)},"output":${outputJson}}`;
}
