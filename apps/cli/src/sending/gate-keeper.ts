import { setTimeout as sleep } from 'node:timers/promises';
import { GatewayError } from '@threadlog/api/client';
import type { GateDecision, GatewayClient, PendingGate } from '@threadlog/api/client';
import { alreadyRanWarning } from '@threadlog/turn';
import type { TurnFollower } from '@threadlog/turn';
import { say } from '../output';
import { waitsFor } from '../render';
import type { Screen } from './screen';

export type OpenGate = Pick<
  PendingGate,
  'request_id' | 'tool_name' | 'parameters' | 'agent_chain' | 'approvers' | 'already_ran'
>;

const POLL_MS = 200;

const ANSWERS: Record<string, GateDecision> = {
  yes: { resolution: 'approved' },
  no: { resolution: 'denied' },
  always: { resolution: 'approved', always: true },
};

/** Knows the gates that hold a turn up: its own, or while it is queued, those of the turn before it. */
export class GateKeeper {
  private readonly answered = new Set<string>();
  private question?: { gateId: string; withdraw: AbortController };

  constructor(
    private readonly client: GatewayClient,
    private readonly threadId: string,
    private readonly follower: TurnFollower,
  ) {}

  /** Withdraws the question about a gate that was answered elsewhere. */
  turnChanged(): void {
    const { question, follower } = this;
    if (question && follower.hasStarted && !follower.turn.gates.has(question.gateId))
      question.withdraw.abort();
  }

  /** Asks about each gate on `screen`. It returns the open ones when nobody is there to answer. */
  async attend(screen: Screen | undefined): Promise<OpenGate[]> {
    for (;;) {
      await sleep(POLL_MS);
      const open = (await this.openGates()).filter(({ request_id }) => !this.answered.has(request_id));
      if (open[0] && !(screen && (await this.ask(screen, open[0])))) return open;
    }
  }

  private async openGates(): Promise<OpenGate[]> {
    if (!this.follower.hasStarted) {
      // An outage is the stream's to report.
      const earlier = await this.client.gates({ threadId: this.threadId }).catch(() => undefined);
      if (!this.follower.hasStarted) return earlier?.items ?? [];
    }
    return [...this.follower.turn.gates.values()].map(({ data }) => ({
      request_id: data.gate_id,
      tool_name: data.action_name,
      parameters: JSON.stringify(data.arguments),
      agent_chain: data.agent_chain,
      approvers: data.approvers,
      already_ran: data.already_ran,
    }));
  }

  private async ask(screen: Screen, gate: OpenGate) {
    const { request_id, tool_name, parameters, agent_chain, approvers, already_ran } = gate;
    const warning = already_ran ? `${alreadyRanWarning(already_ran)}\n` : '';
    const whose = this.follower.hasStarted ? '' : 'In the turn before this one, ';
    const about = `${warning}${whose}${agent_chain.join(' › ')} wants to run ${tool_name} ${parameters}`;
    if (approvers) {
      this.answered.add(request_id);
      screen.show([{ tone: 'dim', text: `${about}, and ${waitsFor(approvers)}.` }]);
      return true;
    }
    const withdraw = new AbortController();
    this.question = { gateId: request_id, withdraw };
    const answer = await screen.ask(about, 'Allow it? [y]es, [n]o, [a]lways: ', ANSWERS, withdraw.signal);
    this.question = undefined;
    if (!answer) return withdraw.signal.aborted;
    this.answered.add(request_id);
    await this.client
      .resolveGate(request_id, { ...answer.choice, reason: answer.remark, threadId: this.threadId })
      .catch((error: unknown) => {
        if (!(error instanceof GatewayError && error.status === 409)) throw error;
        say(error.message);
      });
    return true;
  }
}
