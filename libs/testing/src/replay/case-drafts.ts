import { deriveId, NO_TOTALS, uniqueCallId } from '@threadlog/events';
import type { CallFields, Draft, RequestedCall } from '@threadlog/events';
import { argumentsOf } from '@threadlog/turn';
import type { CaseFiles } from './case-files';
import type { CaseCall, CaseStep } from './case-format';
import { gateFields, NO_RESULT } from './recorded-result';

type RunName = Pick<CallFields, 'execution_id' | 'agent'>;

/** The events that a case's steps stand for. */
export class CaseDrafts {
  readonly callIds = new Set<string>();

  constructor(
    private readonly turnid: string,
    private readonly files: CaseFiles,
    private readonly model = 'unknown',
  ) {}

  /** A call that a person wrote or copied may lack an id, or repeat one. */
  requested({ id = '', name, arguments: text }: CaseCall): RequestedCall {
    const { callIds } = this;
    const { call_id } = uniqueCallId(id, (other) => callIds.has(other), `${this.turnid} ${callIds.size}`);
    callIds.add(call_id);
    return { call_id, action_name: name, arguments_text: text };
  }

  ofRun({ execution_id, agent: first }: RunName, steps: CaseStep[], answer?: string): Draft[] {
    const drafts: Draft[][] = [];
    let agent = first;
    let iteration = 1;
    for (const step of answer === undefined ? steps : [...steps, { text: answer }]) {
      if (step.steer !== undefined) {
        drafts.push(this.ofSteer(step, iteration, drafts.length));
        continue;
      }
      drafts.push(this.ofStep(step, { execution_id, agent, iteration }));
      iteration++;
      const to = step.calls?.find(({ handoff, result }) => handoff && result !== undefined)?.handoff;
      if (to) drafts.push([{ type: 'ConversationAssigned', turnid: this.turnid, data: { to } }]);
      agent = to ?? agent;
    }
    return drafts.flat();
  }

  private ofSteer({ steer: content = '', files }: CaseStep, iteration: number, place: number): Draft[] {
    const { turnid } = this;
    const message_id = deriveId(turnid, 'steer', place);
    const said = { content, ...this.files.field(files) };
    return [
      { type: 'MessageReceived', turnid: message_id, data: { ...said, steers: turnid } },
      { type: 'MessageJoined', turnid, data: { ...said, message_id, iteration } },
    ];
  }

  private ofStep({ text = '', calls = [] }: CaseStep, inRun: RunName & { iteration: number }): Draft[] {
    const made = calls.map((call) => ({ call, asked: this.requested(call) }));
    const data = {
      step_id: deriveId(inRun.execution_id, 'step', inRun.iteration),
      ...inRun,
      provider: 'unknown',
      model: this.model,
      text,
      reasoning: [],
      calls: made.map(({ asked }) => asked),
      ...NO_TOTALS,
    };
    return [
      { type: 'StepCompleted', turnid: this.turnid, data },
      ...made.flatMap(({ call, asked: { call_id, action_name } }) => [
        ...this.ofStart(call, { call_id, action_name, ...inRun }),
        this.ofEnd(call, { call_id, action_name, ...inRun }),
      ]),
    ];
  }

  private ofStart(
    { arguments: askedText, approval, handoff, steps, result }: CaseCall,
    named: CallFields,
  ): Draft[] {
    const { turnid } = this;
    const asked = { ...named, arguments: argumentsOf({ askedText }) };
    const drafts: Draft[] = [];
    if (approval) {
      const gate_id = deriveId(turnid, 'gate', named.call_id);
      const decision = { resolution: 'approved', resolved_by: null, ...approval } as const;
      drafts.push(
        { type: 'GatePaused', turnid, data: { ...asked, ...gateFields(gate_id, [named.agent]) } },
        { type: 'GateResolved', turnid, data: { ...named, gate_id, ...decision } },
      );
    }
    const execution_id = deriveId(turnid, 'run', named.call_id);
    const start = { ...asked, attempt: 1, handoff, member_execution_id: steps && execution_id };
    if (steps ?? handoff) drafts.push({ type: 'ActionStarted', turnid, data: start });
    return steps
      ? [...drafts, ...this.ofRun({ execution_id, agent: named.action_name }, steps, result)]
      : drafts;
  }

  private ofEnd(
    { result, error, reason = 'error', files, found_tools, new_page, ends_turn }: CaseCall,
    named: CallFields,
  ): Draft {
    const { turnid } = this;
    const ended = { ...named, duration_ms: 0, new_page, ends_turn };
    if (result !== undefined)
      return {
        type: 'ActionExecuted',
        turnid,
        data: { ...ended, output: result, found_tools, ...this.files.field(files) },
      };
    return {
      type: 'ActionFailed',
      turnid,
      data: { ...ended, ...(error === undefined ? NO_RESULT : { error, reason }) },
    };
  }
}
