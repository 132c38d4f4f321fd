interface ChatChunk {
  choices?: { delta?: { tool_calls?: { id?: unknown; function?: { name?: unknown } }[] } }[];
}

/** The Chat Completions package replaces an id that repeats within a step. This finds the one that was sent. */
export class WireIds {
  private announced: { id?: unknown; function?: { name?: unknown } }[] = [];
  private readonly byPackageId = new Map<string, string>();

  sawChunk(chunk: unknown): void {
    const calls = (chunk as ChatChunk | undefined)?.choices?.[0]?.delta?.tool_calls;
    this.announced = Array.isArray(calls) ? [...calls] : [];
  }

  sawCallStart(packageId: string, name: string): void {
    const index = this.announced.findIndex((call) => call.function?.name === name);
    const id = index < 0 ? undefined : this.announced.splice(index, 1)[0]?.id;
    if (typeof id === 'string' && id !== '') this.byPackageId.set(packageId, id);
  }

  of(packageId: string): string {
    return this.byPackageId.get(packageId) ?? packageId;
  }
}
