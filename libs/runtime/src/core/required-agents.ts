// Which engine may go on with a conversation, while engines with different configs run together.
import { compact } from 'es-toolkit/array';
import { HUMAN } from '@threadlog/events';
import { agentOfQueued, isForPerson } from './assignment';
import type { Rules } from './rules';
import { nextMessage, openRuns } from './state';
import type { Conversation } from './state';

/** An agent. With `call`, a call of that agent which has yet to start, or to be entered again. */
export interface Requirement {
  agent: string;
  call?: string;
}

/** Whether an engine's config has the agent, and a member, handoff or durable tool of the call's name. Other tools do not count. */
export type Meets = (requirement: Requirement) => boolean;

/** What the conversation's next work asks of a config, with the thread's own agent first. A stop asks nothing. */
export function requirementsOf(conversation: Conversation): Requirement[] {
  const { thread } = conversation;
  if (!thread) {
    const next = nextMessage(conversation);
    const agent = next && !isForPerson(conversation, next) ? agentOfQueued(conversation, next) : undefined;
    return agent === undefined ? [] : [{ agent }];
  }
  if (thread.external || thread.isWithPerson || thread.stopRequestedBy !== undefined) return [];
  const runs = openRuns(thread);
  const [{ dueHandoff, open: ofOwn }] = thread.runs;
  const receivers = compact([dueHandoff?.to, ...ofOwn.started.map(({ handoff }) => handoff)]);
  return [
    ...runs.map(({ agent }) => ({ agent })),
    ...receivers.filter((agent) => agent !== HUMAN).map((agent) => ({ agent })),
    ...runs.flatMap(({ agent, open }) =>
      [...open.started.filter(({ durable }) => durable), ...open.waiting].map(({ call }) => ({
        agent,
        call: call.action_name,
      })),
    ),
  ];
}

/** The first requirement on which two configs differ decides, so two engines never leave a thread to each other. */
export function meetsMore(requirements: readonly Requirement[], other: Meets, own: Meets): boolean {
  const deciding = requirements.find((requirement) => other(requirement) !== own(requirement));
  return deciding !== undefined && other(deciding);
}

/** Only an agent's `maxParallel` says whether its next call may start, so without the agent a thread may just seem paused. */
export function mayOnlySeemPaused({ thread }: Conversation, { agents }: Rules): boolean {
  const runs = thread ? openRuns(thread) : [];
  return runs.some(({ agent, open }) => open.waiting.length > 0 && !agents.has(agent));
}
