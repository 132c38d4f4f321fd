import type { Message, Model, ModelAnswer } from '@threadlog/runtime';
import { ModelError } from '@threadlog/runtime';
import type { CheckedStep } from './options';
import type { TestRequest } from './types';

/** Stands in for the models of one conversation. */
export class Script {
  readonly requests: TestRequest[] = [];
  /** Set when a model is asked for a step that the test did not give. */
  private shortfall?: Error;
  private calls = 0;
  private readonly lastSteps = new Map<string, CheckedStep>();

  constructor(private readonly steps: CheckedStep[] | Record<string, CheckedStep[]>) {}

  modelOf(agent: string): Model {
    return {
      provider: 'test',
      name: 'scripted',
      isScripted: true,
      mediaTypes: ['image/*', 'audio/*', 'video/*', 'application/pdf'],
      complete: async ({ instructions, tools, messages, isAskedAgain }) => {
        const names = tools.map(({ name }) => name);
        this.requests.push({ agent, instructions, tools: names, messages: messages.flatMap(plainMessages) });
        return Promise.resolve(this.nextAnswer(agent, isAskedAgain));
      },
    };
  }

  /** A turn that fails only because its script is too short is a mistake in the test. */
  throwIfShort(): void {
    const { shortfall } = this;
    this.shortfall = undefined;
    if (shortfall) throw shortfall;
  }

  /** A script that ends with a reply of no use keeps to it, so the test sees the failure that it asked for. */
  private nextAnswer(agent: string, isAskedAgain?: boolean): ModelAnswer {
    const next = (Array.isArray(this.steps) ? this.steps : this.steps[agent])?.shift();
    const step = next ?? (isAskedAgain ? this.lastSteps.get(agent) : undefined);
    if (!step) {
      this.shortfall = new Error(
        `The script has no step left for model call ${this.requests.length}, of the agent "${agent}". Add one to \`model\`.`,
      );
      throw this.shortfall;
    }
    this.lastSteps.set(agent, step);
    if (step.error !== undefined) throw new ModelError(step.error);
    const calls = step.calls.map(([action_name, args = {}], index) => ({
      id: `call_${this.calls + index + 1}`,
      action_name,
      arguments_text: typeof args === 'string' ? args : JSON.stringify(args),
    }));
    this.calls += calls.length;
    return { text: step.text, reasoning: [], calls, bills: [] };
  }
}

function plainMessages(message: Message): TestRequest['messages'] {
  if (message.role !== 'tool') return [{ role: message.role, text: message.text }];
  return message.results.map(({ name, text }) => ({ role: 'tool', name, text }));
}
