import type { ThreadlogEvent } from '@threadlog/events';

interface OpenCall {
  run: string;
  atGate?: boolean;
  memberRun?: string;
}

/** Follows one thread from its start, to tell when nothing can happen until someone answers a gate. */
export class Pause {
  private readonly calls = new Map<string, OpenCall>();
  private ownRun = '';

  note(event: ThreadlogEvent): void {
    switch (event.type) {
      case 'ThreadStarted':
        this.ownRun = event.data.execution_id;
        break;
      case 'StepCompleted':
        for (const { call_id } of event.data.calls) this.calls.set(call_id, { run: event.data.execution_id });
        break;
      case 'GatePaused':
        this.calls.set(event.data.call_id, { run: event.data.execution_id, atGate: true });
        break;
      case 'GateResolved': {
        const call = this.calls.get(event.data.call_id);
        if (call) call.atGate = false;
        break;
      }
      case 'ActionStarted':
        this.calls.set(event.data.call_id, {
          run: event.data.execution_id,
          memberRun: event.data.member_execution_id,
        });
        break;
      case 'ActionExecuted':
      case 'ActionFailed':
        this.calls.delete(event.data.call_id);
    }
  }

  get isReached(): boolean {
    return this.waits(this.ownRun);
  }

  private waits(run: string): boolean {
    const open = [...this.calls.values()].filter((call) => call.run === run);
    return (
      open.length > 0 &&
      open.every(({ atGate, memberRun }) => atGate || (memberRun !== undefined && this.waits(memberRun)))
    );
  }
}
