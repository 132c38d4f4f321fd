import type { JsonObject } from '../fields';

/** Cuts an AI SDK message, which may hold several steps and their results, into one message for each. */
export class Steps {
  private readonly messages: JsonObject[] = [];
  private parts: JsonObject[] = [];
  private results: JsonObject[] = [];
  hasCalls = false;

  get hasResults(): boolean {
    return this.results.length > 0;
  }

  add(part: JsonObject): void {
    this.parts.push(part);
    this.hasCalls ||= part.type === 'tool_use';
  }

  addResult(toolMessage: JsonObject): void {
    this.results.push(toolMessage);
  }

  endStep(): void {
    if (this.parts.length > 0) this.messages.push({ role: 'assistant', content: this.parts });
    for (const result of this.results) this.messages.push(result);
    this.parts = [];
    this.results = [];
    this.hasCalls = false;
  }

  /** The fields of the original message go with the first of those that replace it. */
  finish(fields: JsonObject): JsonObject[] {
    this.endStep();
    const [first = { role: 'assistant', content: [] }, ...others] = this.messages;
    return [{ ...fields, ...first }, ...others];
  }
}
