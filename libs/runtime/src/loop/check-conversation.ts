// What a config would do to the work that a conversation has open. It runs no tool, hook or model.
import type { Caller, Owner } from '@threadlog/events';
import { systemClock, within } from '@threadlog/log';
import type { Agents } from '../agents/agents';
import { argumentsToRun } from '../core/actions';
import { howToolChanged, termsOf, whyNotTheirs } from '../core/approved-call';
import { agentOfQueued, isForPerson } from '../core/assignment';
import { ownerIn } from '../core/identity';
import { actionsAtGates, awaitedActions, lineOf, openRuns, runOf, wasDeleted } from '../core/state';
import type { Action, Conversation, Gate, Run, Thread } from '../core/state';
import { screen } from './screen';

/** For a schema or an `approval` function that never answers. */
const SCREENING_MS = 60_000;

/** Empty where the config leaves the work as it is. */
export interface Verdict {
  broken?: string;
  /** Why it is not known. */
  unchecked?: string;
}

export interface CheckedWork extends Verdict {
  kind: 'gate' | 'waiting_call' | 'running_turn' | 'queued_message' | 'mission';
  id: string;
  conversationId: string;
  owner: Owner;
  agent: string;
  tool?: string;
  /** What a user or a model wrote: the arguments, the message, or the mission's name. */
  text: string;
}

interface Place {
  state: Conversation;
  thread: Thread;
}

export const verdictOnAgent = (agents: Agents, name: string): Verdict =>
  agents.find(name) ? {} : { broken: `the agent "${name}" no longer exists` };

export async function checkConversation(
  agents: Agents,
  state: Conversation,
  now: number,
): Promise<CheckedWork[]> {
  const { thread, queue } = state;
  const where = { conversationId: state.id, owner: ownerIn(state) };
  const goesOn = thread && !thread.external && !thread.isWithPerson && thread.stopRequestedBy === undefined;
  const ofThread = goesOn ? await checkThread(agents, { state, thread }, now) : [];
  const ofQueue = queue
    .filter((message) => !message.external && !wasDeleted(state, message) && !isForPerson(state, message))
    .map((message) => {
      const agent = agentOfQueued(state, message) ?? agents.rules.defaultAgent;
      const { turnId: id, content: text } = message;
      return { kind: 'queued_message' as const, id, agent, text, ...verdictOnAgent(agents, agent) };
    });
  return [...ofThread, ...ofQueue, ...checkJobs(agents, state)].map((work) => ({ ...work, ...where }));
}

/** A background job's turn needs its agent, and no longer its tool. */
function checkJobs(agents: Agents, state: Conversation) {
  return [...state.openJobs.keys()].flatMap((id) => {
    const { origin, fields } = state.outsideCalls.get(id) ?? {};
    if (!origin) return [];
    const agent = agentOfQueued(state, origin) ?? origin.agent;
    const call = { id, agent, tool: fields?.action_name, text: JSON.stringify(origin.arguments) };
    return { kind: 'waiting_call' as const, ...call, ...verdictOnAgent(agents, agent) };
  });
}

async function checkThread(agents: Agents, place: Place, now: number) {
  const { thread } = place;
  const checked: Omit<CheckedWork, 'conversationId' | 'owner'>[] = [];
  const add = async (kind: CheckedWork['kind'], id: string, action: Action) => {
    const { agent, call } = action;
    const text = JSON.stringify(termsOf(action)?.arguments) ?? call.arguments_text;
    const verdict = (await within(systemClock, SCREENING_MS, verdictOnCall(agents, place, action))) ?? {
      unchecked: `its schema or its approval function gave no answer in ${SCREENING_MS / 1000} s`,
    };
    checked.push({ kind, id, agent, tool: call.action_name, text, ...verdict });
  };
  for (const action of actionsAtGates(thread))
    if (action.gate.expiresAt > now) await add('gate', action.gate.id, action);
  for (const action of awaitedActions(thread))
    if (action.wait.expiresAt > now || action.wait.kind === 'sleep')
      await add('waiting_call', action.call.call_id, action);

  const orphan = openRuns(thread).find(({ agent }) => !agents.find(agent));
  if (!orphan || checked.some(({ broken }) => broken)) return checked;
  const { agent, input: text } = orphan;
  const turn = { kind: 'running_turn' as const, id: thread.turnId, agent, text };
  return [...checked, { ...turn, ...verdictOnAgent(agents, agent) }];
}

async function verdictOnCall(agents: Agents, place: Place, action: Action): Promise<Verdict> {
  const ofTeam = verdictOnTeam(agents, lineOf(place.thread, runOf(place.thread, action)));
  if (ofTeam.broken) return ofTeam;
  const terms = termsOf(action);
  const screened = await screen(agents, place, action, argumentsToRun(action), terms?.arguments);
  const { screening, tool } = screened;
  if (screened.isUnreachable) {
    const hasCause = 'reason' in screening && screening.reason === 'error';
    return { unchecked: hasCause ? screening.error : 'an optional MCP server of its agent has not answered' };
  }
  const change = howToolChanged(action, screening);
  const hasDetail = 'reason' in screening && screening.reason !== 'unknown_tool';
  if (change) return { broken: hasDetail ? `${change}: ${screening.error}` : change };
  if (action.wait?.kind === 'sleep') return tool?.durable ? {} : { broken: 'the tool is no longer durable' };
  if (action.wait) {
    const isAlike = tool?.wait?.kind === action.wait.kind;
    return isAlike ? {} : { broken: `the tool no longer has wait: '${action.wait.kind}'` };
  }
  const owner = ownerIn(place.state);
  const refusals = decidersOf(owner, action.gate).map((caller) => whyNotTheirs(caller, owner, screening));
  return { broken: refusals.find((refusal) => refusal !== undefined) };
}

/** `line` goes from the thread's own run down to the one that made a call. */
function verdictOnTeam(agents: Agents, line: Run[]): Verdict {
  for (const [depth, { agent }] of line.entries()) {
    if (!agents.find(agent)) return verdictOnAgent(agents, agent);
    const leader = line[depth - 1]?.agent;
    if (leader !== undefined && !agents.get(leader).members.includes(agent))
      return { broken: `the agent "${agent}" is no longer a member of "${leader}"` };
  }
  return {};
}

/** One of each kind of person whom the gate asks: its owner, or else a colleague with each of its roles. */
function decidersOf(owner: Owner, gate?: Gate): Caller[] {
  if (!gate?.approvers) return [{ ...owner, admin: false }];
  const colleague = { userId: `not ${owner.userId}`, tenant: owner.tenant, admin: false, singleTenant: true };
  return gate.approvers.map((role) => ({ ...colleague, endUser: { roles: [role], context: {} } }));
}
