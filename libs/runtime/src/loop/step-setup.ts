import { personKey } from '@threadlog/events';
import { logText } from '@threadlog/log';
import type { ThreadContext } from '@threadlog/sdk';
import type { Agent, Agents } from '../agents/agents';
import type { InstructionsPart } from '../agents/instructions';
import type { PricedModel } from '../agents/priced-model';
import type { ShownNote } from '../core/context/notes';
import { isGranted, mayDelegate } from '../core/grants';
import { ownerIn, threadContext } from '../core/identity';
import type { Conversation, Run, Thread } from '../core/state';
import type { Model } from '../models/model';
import { demandOf } from '../models/structured-output';
import type { ArgumentSchema } from '../tools/argument-schema';
import { toolsOfRun } from '../tools/client-tools';
import type { Tool } from '../tools/tool';
import { toolsToOffer } from '../tools/tool-search';

const MOST_ACTIVE_TOOLS = 10_000;

export class ActiveToolsError extends Error {
  constructor(cause: unknown) {
    super(`The agent's activeTools failed: ${logText(cause)}`, { cause });
  }
}

interface Place {
  state: Conversation;
  thread: Thread;
  run: Run;
}

/** All that the config says about one step, and the notes that it is shown. */
export interface StepSetup {
  models: PricedModel[];
  activeTools?: string[];
  /** Those that it may call, whether or not they are offered. */
  tools: Tool[];
  offeredTo: (model: Model) => Tool[];
  instructions: InstructionsPart[];
  output?: ArgumentSchema;
  notes?: readonly ShownNote[];
}

/** Each function of the config gets a context of its own, since it may change that. */
export async function setUpStep(
  agents: Agents,
  place: Place,
  readNotes: () => Promise<readonly ShownNote[]>,
): Promise<StepSetup> {
  const { state, thread, run } = place;
  const agent = agents.get(run.agent);
  const context = () => threadContext(state, thread);
  const activeTools = agent.activeTools && (await activeToolsOf(agent.activeTools, context()));
  const tools = await callableTools(agents, place, activeTools);
  const ofSender = run.parentCallId ? undefined : thread.message?.output_schema;
  const output = ofSender
    ? agents.sendersSchemas.schemaOf(ofSender, personKey(ownerIn(state)))
    : agent.output;
  const demand = output ? [{ text: demandOf(output), isShared: !ofSender }] : [];
  const instructions = [...(await agent.instructions(context())), ...demand];
  const offeredTo = ({ maxTools = Infinity }: Model) =>
    tools.length > (agent.toolSearch ? 0 : maxTools)
      ? toolsToOffer(tools, state.foundTools.get(run.agent, []), maxTools)
      : tools;
  const models = await agent.modelsFor(context());
  const notes = agent.memory ? await readNotes() : undefined;
  return { models, activeTools, tools, offeredTo, instructions, output, notes };
}

export async function callableTools(
  agents: Agents,
  { state, thread, run }: Place,
  activeTools?: readonly string[],
) {
  const all = await toolsOfRun(agents.get(run.agent), thread, run, threadContext(state, thread));
  return [...all.values()].filter(
    ({ name, execute }) =>
      isGranted(thread, name, activeTools) && (execute || mayDelegate(run, agents.rules)),
  );
}

async function activeToolsOf(
  list: NonNullable<Agent['activeTools']>,
  context: ThreadContext,
): Promise<string[]> {
  try {
    const names: unknown = await list(context);
    // A forgotten `return` must not offer every tool.
    const isList = Array.isArray(names) && names.length <= MOST_ACTIVE_TOOLS;
    if (isList && names.every((name) => typeof name === 'string')) return [...names];
    throw new Error(`the function must return a list of at most ${MOST_ACTIVE_TOOLS} names.`);
  } catch (error) {
    throw new ActiveToolsError(error);
  }
}
