import { setImmediate } from 'node:timers/promises';
import Heap from 'tinyqueue';

const EPOCH = Date.parse('2030-01-01T00:00:00Z');

/** A durable tool is given its steps' ends one immediate after another, and no virtual time may pass between them. */
async function settled() {
  do await setImmediate();
  while (process.getActiveResourcesInfo().includes('Immediate'));
}

/** Runs tasks in the order of virtual time, and lets every promise settle between two of them. */
export class Scheduler {
  time = 0;
  scheduled = 0;
  tasks = new Heap([], (one, other) => one.time - other.time || one.order - other.order);

  /** The clock of whatever never freezes: the server, and the people. */
  clock = {
    now: () => EPOCH + Math.floor(this.time),
    elapsed: () => this.time,
    after: (ms, ring) => this.at(this.time + Math.max(0, ms), ring),
  };

  /** Returns the function that cancels the task. */
  at(time, run) {
    const task = { time, order: this.scheduled++, run };
    this.tasks.push(task);
    return () => void (task.run = undefined);
  }

  async runWhile(goesOn) {
    await setImmediate();
    while (goesOn() && this.tasks.length > 0) {
      const { time, run } = this.tasks.pop();
      if (!run) continue;
      this.time = time;
      run();
      await settled();
    }
  }
}
