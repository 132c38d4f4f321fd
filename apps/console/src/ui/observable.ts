import { useSyncExternalStore } from 'react';

/** A value that lives outside React, and that components can follow. */
export class Observable<Value> {
  private readonly listeners = new Set<() => void>();

  constructor(private value: Value) {}

  readonly get = () => this.value;

  readonly subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  set(value: Value): void {
    this.value = value;
    for (const listener of this.listeners) listener();
  }
}

export const useObserved = <Value>({ subscribe, get }: Observable<Value>) =>
  useSyncExternalStore(subscribe, get);
