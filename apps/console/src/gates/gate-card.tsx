import { useMutation, useQueryClient } from '@tanstack/react-query';
import { Check, Hand, Pencil, Undo2, X } from 'lucide-react';
import { useState } from 'react';
import type { ReactNode } from 'react';
import type { Shape } from '@threadlog/api';
import type { GateDecision } from '@threadlog/client';
import { isObject } from '@threadlog/turn';
import { refreshLists } from '../shell/lists';
import { useSession } from '../shell/session';
import { formatTime } from '../ui/format';
import { indentJson, parseJson } from '../ui/json-tokens';
import { JsonView } from '../ui/json-view';
import { Problem } from '../ui/states';
import { Button } from '../ui/button';

function asArguments(text: string): object | undefined {
  const value = parseJson(text);
  return isObject(value) ? value : undefined;
}

export function GateCard({ gate, children }: { gate: Shape<'ListedGate'>; children?: ReactNode }) {
  const { client, admin } = useSession();
  const queries = useQueryClient();
  const asked = indentJson(gate.parameters);
  const [typed, setTyped] = useState<string>();
  const [reason, setReason] = useState('');
  const mayDecide = gate.may_decide ?? (admin || !gate.approvers);
  const isEdited = typed !== undefined && typed !== asked;
  const edited = isEdited ? asArguments(typed) : undefined;
  const isInvalid = isEdited && !edited;

  const resolve = useMutation({
    mutationFn: (decision: GateDecision) =>
      client.resolveGate(gate.request_id, { threadId: gate.thread_id, reason, ...decision }),
    onSuccess: () => void refreshLists(queries),
  });
  const isDecided = resolve.isPending || resolve.isSuccess;
  const approve = (always?: true) => resolve.mutate({ resolution: 'approved', arguments: edited, always });

  return (
    <section className="card gate stack tone-warn" role="group" aria-label={`Approval for ${gate.tool_name}`}>
      <div className="row wrap">
        <Hand className="toned" />
        <h2 className="grow">
          {gate.agent_chain.join(' → ')} asks to run <code>{gate.tool_name}</code>
        </h2>
        <span className="figure">Expires {formatTime(gate.expires_at)}</span>
      </div>
      {gate.description && <p className="muted">{gate.description}</p>}
      {gate.approvers && (
        <p>
          Waits for someone with the role {gate.approvers.join(' or ')}.
          {gate.user_id && ` Asked by ${gate.user_id}${gate.tenant ? ` of ${gate.tenant}` : ''}.`}
        </p>
      )}
      {children}
      {typed === undefined ? (
        <JsonView label="Arguments" text={gate.parameters} />
      ) : (
        <textarea
          className="mono"
          aria-label="Arguments"
          aria-invalid={isInvalid}
          rows={Math.min(14, typed.split('\n').length + 1)}
          spellCheck={false}
          autoFocus
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
      )}
      {isInvalid && <Problem>The arguments must be a JSON object.</Problem>}
      {resolve.error && <Problem>{resolve.error.message}</Problem>}
      {mayDecide && (
        <>
          <input
            aria-label="Reason"
            placeholder="Reason (optional). The agent is told."
            value={reason}
            disabled={isDecided}
            onChange={(event) => setReason(event.target.value)}
          />
          <div className="row wrap">
            <Button look="primary" disabled={isDecided || isInvalid} onClick={() => approve()}>
              <Check /> {isEdited ? 'Approve with changes' : 'Approve'}
            </Button>
            <Button disabled={isDecided} onClick={() => resolve.mutate({ resolution: 'denied' })}>
              <X /> Deny
            </Button>
            <Button
              look="bare"
              disabled={isDecided}
              onClick={() => setTyped(typed === undefined ? asked : undefined)}
            >
              {typed === undefined ? <Pencil /> : <Undo2 />}{' '}
              {typed === undefined ? 'Edit arguments' : 'Discard changes'}
            </Button>
            {gate.resume_kind.Approval.allow_always && (
              <Button look="bare last" disabled={isDecided || isInvalid} onClick={() => approve(true)}>
                Always allow in this conversation
              </Button>
            )}
          </div>
        </>
      )}
    </section>
  );
}
