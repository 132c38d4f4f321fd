import { NotFoundException } from '@nestjs/common';
import type { Log } from '@threadlog/log';
import { caseOf, turnsInLog } from '@threadlog/testing/replay';

function refuse(why: string): never {
  throw new NotFoundException(why);
}

export async function caseOfTurn(log: Log, conversationId: string, turnId: string) {
  const turns = new Map([[conversationId, new Set([turnId])]]);
  for await (const turn of turnsInLog(log, { turns }, refuse)) return caseOf(turn);
  refuse('turnId names no turn of this conversation that an agent has completed.');
}
