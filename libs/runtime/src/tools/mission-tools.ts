import { z } from 'zod';
import { firstBytes } from '@threadlog/events';
import { isListed } from '../core/grants';
import type { Mission } from '../missions';
import { ownTool } from './own-tool';
import type { Invocation, Tool } from './tool';

const byId = z.object({
  id: z.string().optional().describe('By default, the mission that this conversation belongs to.'),
});

const newMission = z.object({
  name: z.string(),
  goal: z.string().describe('The message that you are sent each time the mission fires.'),
  cron: z
    .string()
    .optional()
    .describe('Such as "0 9 * * 1-5". Without it, the mission is only fired by hand.'),
  timezone: z.string().optional().describe('An IANA name. Default UTC.'),
});

const find = ({ id }: z.output<typeof byId>, { missions, caller, context }: Invocation) =>
  missions.get(caller, id ?? context.conversationId);

const LISTED_GOAL_BYTES = 1024;

/** A result is stored, and a list of whole goals would be megabytes for each call. */
function listed(mission: Mission) {
  const goal = firstBytes(mission.goal, LISTED_GOAL_BYTES);
  return goal === mission.goal ? mission : { ...mission, goal: `${goal}… (get_mission has the rest)` };
}

/** Each acts for the conversation's owner, and is safe to run again. */
export function missionTools(changesNeedApproval: boolean): Promise<Tool[]> {
  const tool = <Schema extends z.ZodType>(
    name: string,
    description: string,
    effect: 'reads' | 'changes',
    schema: Schema,
    run: (args: z.output<Schema>, invocation: Invocation) => Promise<unknown>,
  ) =>
    ownTool({ name, description, needsApproval: changesNeedApproval && effect === 'changes' }, schema, run);

  return Promise.all([
    tool(
      'create_mission',
      'Sets up a standing goal, on a schedule or not.',
      'changes',
      newMission,
      (args, invocation) => {
        const { missions, caller, context, agent, grantedTools } = invocation;
        // The mission keeps this thread's grant, or it would be a way out of it.
        const request = { ...args, agent, tools: grantedTools && [...grantedTools] };
        return missions.create(caller, request, context.idempotencyKey);
      },
    ),
    tool(
      'list_missions',
      "Lists the user's missions.",
      'reads',
      z.object({}),
      async (_args, { missions, caller }) => (await missions.list(caller)).map(listed),
    ),
    tool('get_mission', 'Shows one mission.', 'reads', byId, find),
    tool(
      'fire_mission',
      "Sends a mission's goal to its conversation now.",
      'changes',
      byId,
      async (args, invocation) => {
        const mission = await find(args, invocation);
        if (!isWithin(mission, invocation.grantedTools)) {
          throw new Error(
            'The mission may use tools that this thread is not granted, so it cannot be fired from here.',
          );
        }
        const { missions, caller, context, missionChain } = invocation;
        const message_id = await missions.fire(
          { mission, endUser: caller.endUser },
          context.idempotencyKey,
          missionChain,
        );
        return { message_id, thread_id: mission.thread_id };
      },
    ),
    tool('complete_mission', 'Ends a mission for good.', 'changes', byId, async (args, invocation) =>
      invocation.missions.complete(await find(args, invocation)),
    ),
  ]);
}

function isWithin({ tools }: Mission, grantedTools: readonly string[] | undefined): boolean {
  if (!grantedTools) return true;
  // A star of the mission's can be matched only by a star of the grant's.
  return tools?.every((name) => isListed(grantedTools, name)) ?? false;
}
