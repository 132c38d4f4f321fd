import { Check, Pencil, Undo2, X } from 'lucide-react';
import { useRef } from 'react';
import type { GateDecision } from '@threadlog/api/client';
import { placeIn } from '../compose/unsent';
import { useKeptText } from '../compose/use-kept-text';
import { Button } from '../ui/button';
import { indentJson } from '../ui/json-tokens';
import { Problem } from '../ui/states';
import { useDeliberate } from '../ui/use-deliberate';
import { toneOf } from './decision-words';
import { readEdit } from './edited-arguments';
import { GateOutcome } from './gate-outcome';
import { Aftermath, Head, Request } from './gate-parts';
import { SteadyCard } from './steady-card';
import { useGate } from './use-gate';
import type { SeenGate } from './use-seen';

/** The gateway's limit. */
const REASON_LENGTH = 2000;

export function GateCard({ seen, isInInbox = false }: { seen: SeenGate; isInInbox?: boolean }) {
  const { gate } = seen;
  const card = useRef<HTMLElement>(null);
  const progress = useGate(seen);
  const { action, decision, isClosed } = progress;
  const deliberate = useDeliberate(gate.request_id);
  const [typed, setTyped] = useKeptText(placeIn(gate.thread_id, 'arguments', gate.request_id), isClosed);
  const [reason = '', setReason] = useKeptText(placeIn(gate.thread_id, 'reason', gate.request_id), isClosed);
  const { edited, problem } = readEdit(typed, gate.parameters);

  const decide = (answer: GateDecision) =>
    deliberate(() => {
      // From the card, Tab leads on to the next, and a second Enter does nothing.
      card.current?.focus({ preventScroll: true });
      action.run({ ...answer, reason });
    });
  const edit = (text: string | undefined) => {
    setTyped(text);
    if (!action.isPending) action.reset();
  };
  const approval = { resolution: 'approved', arguments: edited } as const;
  const cannotApprove = action.isPending || problem !== undefined;

  const controls = (
    <>
      {problem && <Problem>{problem}</Problem>}
      <input
        aria-label="Reason"
        placeholder="Reason (optional). The agent is told."
        maxLength={REASON_LENGTH}
        value={reason}
        readOnly={action.isPending}
        onChange={(event) => setReason(event.target.value)}
      />
      <div className="row wrap">
        <Button look="primary" disabled={cannotApprove} onClick={decide(approval)}>
          <Check /> {edited || problem ? 'Approve with changes' : 'Approve'}
        </Button>
        <Button disabled={action.isPending} onClick={decide({ resolution: 'denied' })}>
          <X /> Deny
        </Button>
        <Button
          look="bare"
          disabled={action.isPending}
          onClick={() => edit(typed === undefined ? indentJson(gate.parameters) : undefined)}
        >
          {typed === undefined ? <Pencil /> : <Undo2 />}{' '}
          {typed === undefined ? 'Edit arguments' : 'Discard changes'}
        </Button>
        {gate.resume_kind.Approval.allow_always && (
          <Button look="bare last" disabled={cannotApprove} onClick={decide({ ...approval, always: true })}>
            Always allow in this conversation
          </Button>
        )}
      </div>
    </>
  );
  const waitsFor = gate.approvers && (
    <p className="muted">Waits for someone with the role {gate.approvers.join(' or ')}.</p>
  );
  // The error comes first, so that it takes room from the arguments and leaves the buttons where they are.
  const openFoot = (
    <>
      {action.problem && <Problem>{action.problem}</Problem>}
      {waitsFor}
      {gate.may_decide !== false && controls}
    </>
  );

  return (
    <SteadyCard
      ref={card}
      label={`Approval for ${gate.tool_name}`}
      tone={isClosed ? (decision ? toneOf(decision) : 'quiet') : 'warn'}
      isClosed={isClosed}
      hasNews={action.problem !== undefined}
      head={<Head gate={gate} isClosed={isClosed} isInInbox={isInInbox} />}
      foot={isClosed ? <GateOutcome progress={progress} asked={gate.parameters} /> : openFoot}
    >
      {isClosed ? (
        <Aftermath gate={gate} decision={decision} typed={typed} reason={reason} />
      ) : (
        <Request gate={gate} typed={typed} isInvalid={problem !== undefined} onType={edit} />
      )}
    </SteadyCard>
  );
}
