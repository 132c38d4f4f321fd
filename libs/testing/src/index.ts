import { ADMIN_USER } from '@threadlog/events';
import type { Config } from '@threadlog/sdk';
import { Chat } from './chat';
import { checkedOptions, endUser } from './options';
import { Script } from './script';
import { agentsToTest } from './test-agents';
import type { TestChat, TestOptions } from './types';

export type { Judge, JudgedCall, JudgedSide, JudgedTurn, Judgement } from './judge';
export { modelJudge } from './model-judge';
export type { ModelJudgeOptions } from './model-judge';
export type { ScriptedStep, TestCall, TestChat, TestGate, TestOptions, TestTurn } from './types';

/** Opens a conversation with a config's agents, or with those of the config module at a path. It needs no server. */
export async function testAgent(config: Config | string | URL, options: TestOptions = {}): Promise<TestChat> {
  const { model, agent, ctx } = checkedOptions(options);
  const script = model && new Script(model);
  const agents = await agentsToTest(config, script);
  const unknown = Object.keys(Array.isArray(model) ? {} : (model ?? {})).find((name) => !agents.find(name));
  if (unknown)
    throw new TypeError(`Correct the options of testAgent: model.${unknown} names no agent of the config.`);
  const owner = ctx ? endUser(ctx, 'customer') : { userId: ADMIN_USER, admin: true };
  return Chat.open({ agents, owner, agent, script });
}
