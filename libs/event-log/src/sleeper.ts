/** Waits for a time or a call to wake. It keeps its timer while the time is the same, since most waits end early. */
export class Sleeper {
  private alarm?: { at: number; timer: NodeJS.Timeout };
  private endWait?: (isDue: boolean) => void;

  /** `at` is on the clock of `performance.now`. True if that time came first. */
  sleepUntil(at: number): Promise<boolean> {
    if (this.alarm?.at !== at) {
      this.stop();
      this.alarm = { at, timer: setTimeout(() => this.ring(), at - performance.now()) };
    }
    return new Promise((resolve) => (this.endWait = resolve));
  }

  wake(): void {
    this.end(false);
  }

  /** Clears the timer, which would keep the process alive. */
  stop(): void {
    clearTimeout(this.alarm?.timer);
    this.alarm = undefined;
  }

  private ring(): void {
    this.alarm = undefined;
    this.end(true);
  }

  private end(isDue: boolean): void {
    this.endWait?.(isDue);
    this.endWait = undefined;
  }
}
