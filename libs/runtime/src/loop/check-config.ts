import { chunk, union } from 'es-toolkit/array';
import { isKnownEvent } from '@threadlog/events';
import type { Envelope } from '@threadlog/events';
import {
  DamagedLogError,
  eventsBetween,
  isTombstone,
  LOG_START,
  OpenTurns,
  retryThroughOutage,
  systemClock,
} from '@threadlog/log';
import type { Log } from '@threadlog/log';
import type { Agents } from '../agents/agents';
import { evolve } from '../core/evolve';
import { newConversation } from '../core/state';
import { MissionStore } from '../missions';
import { checkConversation, verdictOnAgent } from './check-conversation';
import type { CheckedWork } from './check-conversation';

const CONVERSATIONS_AT_ONCE = 16;

export interface UnreadableConversation {
  kind: 'conversation';
  conversationId: string;
  unchecked: string;
}

type Progress = (events: number, total: number) => void;

/**
 * Yields all the open work in a log, each with what these agents would do to it. It changes nothing, and has only
 * a few conversations in memory at a time.
 */
export async function* checkConfig(
  agents: Agents,
  log: Log,
  onProgress: Progress = () => {},
): AsyncGenerator<CheckedWork | UnreadableConversation> {
  for (const ids of chunk(await openConversations(log, onProgress), CONVERSATIONS_AT_ONCE))
    for (const checked of await Promise.all(ids.map((id) => readAndCheck(agents, log, id)))) yield* checked;
  yield* checkMissions(agents, log);
}

/** From the log, since the tables may be behind it. */
async function openConversations(log: Log, onProgress: Progress): Promise<string[]> {
  const { end } = await log.info();
  const open = new OpenTurns();
  const withJobs = new Set<string>();
  let readUpTo = LOG_START;
  await retryThroughOutage(async () => {
    for await (const entry of log.between(readUpTo, end)) {
      if ('event' in entry) open.add(entry);
      if ('event' in entry && mayHaveOpenJob(entry.event)) withJobs.add(entry.conversationId);
      readUpTo = entry.cursor;
      onProgress(eventsBetween(LOG_START, readUpTo), eventsBetween(LOG_START, end));
    }
  });
  return union(open.conversationIds, [...withJobs]);
}

function mayHaveOpenJob(event: Envelope): boolean {
  const expiresAt = isKnownEvent(event) && event.type === 'ActionExecuted' && event.data.job_expires_at;
  return typeof expiresAt === 'string' && Date.parse(expiresAt) > systemClock.now();
}

async function readAndCheck(
  agents: Agents,
  log: Log,
  conversationId: string,
): Promise<(CheckedWork | UnreadableConversation)[]> {
  try {
    const events = await log.read(conversationId);
    const state = events.reduce(
      (before, { event }) => evolve(before, event),
      newConversation(conversationId),
    );
    return await checkConversation(agents, state, systemClock.now());
  } catch (error) {
    if (!(error instanceof DamagedLogError)) throw error;
    return [{ kind: 'conversation', conversationId, unchecked: error.message }];
  }
}

async function* checkMissions(agents: Agents, log: Log): AsyncGenerator<CheckedWork> {
  const store = new MissionStore(log);
  for await (const { outline } of store.outlinesAfter('')) {
    const { id, thread_id: conversationId, user_id: userId, tenant, status } = outline;
    const owner = { userId, tenant };
    const kept = status === 'active' ? await store.get(owner, id) : undefined;
    if (!kept || (await isDeleted(log, conversationId))) continue;
    const agent = kept.mission.agent ?? agents.rules.defaultAgent;
    const verdict = verdictOnAgent(agents, agent);
    yield { kind: 'mission', id, conversationId, owner, agent, text: kept.mission.name, ...verdict };
  }
}

/** The entry of such a mission stays until someone next asks for it. */
async function isDeleted(log: Log, conversationId: string): Promise<boolean> {
  const last = await log.lastEntry(conversationId);
  return last !== undefined && 'event' in last && (isTombstone(last) || last.event.hidden === true);
}
