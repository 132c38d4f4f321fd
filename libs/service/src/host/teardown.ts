type Step = () => unknown;

/** Ends what has been started, the last first. */
export class Teardown {
  private readonly steps: Step[] = [];
  private running?: Promise<void>;

  add(step: Step): void {
    this.steps.push(step);
  }

  /** Safe to repeat. A step that fails holds up no other, and its error is thrown at the end. */
  readonly run = (): Promise<void> => (this.running ??= this.runSteps());

  private async runSteps(): Promise<void> {
    const errors: unknown[] = [];
    for (const step of this.steps.toReversed()) {
      try {
        await step();
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0) throw errors[0];
  }
}

/** Adds `stop` to what `start` gives. If `start` fails, what it had started is ended first. */
export async function stoppable<Started extends object>(
  start: (teardown: Teardown) => Promise<Started>,
): Promise<Started & { stop: () => Promise<void> }> {
  const teardown = new Teardown();
  try {
    return { ...(await start(teardown)), stop: teardown.run };
  } catch (error) {
    // The cause of the failed start is the error that the caller needs.
    await teardown.run().catch(() => {});
    throw error;
  }
}
