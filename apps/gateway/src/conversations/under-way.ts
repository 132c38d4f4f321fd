/** Lets callers that want the same thing at the same time share the work. Nothing is kept once it is done. */
export class UnderWay<Key, Result> {
  private readonly byKey = new Map<Key, Promise<Result>>();

  join(key: Key, start: () => Promise<Result>): Promise<Result> {
    const work = this.byKey.get(key) ?? start().finally(() => this.byKey.delete(key));
    this.byKey.set(key, work);
    return work;
  }
}
