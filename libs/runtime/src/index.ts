export type { Agents } from './agents/agents';
export { buildAgents, demoAgents } from './agents/build-agents';
export { configSchema } from './agents/schema';
export { checkConfig } from './loop/check-config';
export type { UnreadableConversation } from './loop/check-config';
export type { CheckedWork } from './loop/check-conversation';
export { createEngine } from './loop/engine';
export type { Engine, EngineOptions } from './loop/engine';
export type { EngineMetrics } from './loop/ports';

// For a model that is not a provider's, such as a test's script.
export { currentTurn } from './core/messages';
export type { Message } from './core/messages';
export type { Model, ModelAnswer, ModelRequest } from './models/model';
export { ModelError } from './models/model-error';
export { builtIn } from './models/options';

// For a replay, which folds recorded turns and stands in for tools, for a trace's inputs, and for a test that moves the clock.
export { contextOf, messagesWithin } from './core/context/context';
export type { ShownNote } from './core/context/notes';
export { actionFailed, callFields, gateResolved, stopRequested } from './core/drafts';
export { evolve } from './core/evolve';
export { ownerIn, threadContext } from './core/identity';
export { filesOf, messagesOf } from './core/messages';
export type { ToolResult } from './core/messages';
export { needOf } from './core/plan';
export type { Rules } from './core/rules';
export { actionsOf, isAtGate, newConversation, runOf } from './core/state';
export type { Action, Conversation, Run, Steer, Step, Thread } from './core/state';
export { stepsByEnd } from './core/tool-steps';
export type { ActionPerformer } from './loop/action-performer';
export type { Journal } from './loop/journal';
export type { Task } from './loop/task';
export type { Budgets } from './loop/user-budgets';
export { plainReading } from './tools/near-miss';
export type { Tool } from './tools/tool';
