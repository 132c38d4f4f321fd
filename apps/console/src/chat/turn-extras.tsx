import { Download, GitFork } from 'lucide-react';
import { useState } from 'react';
import type { ReactNode } from 'react';
import { Redirect } from 'wouter';
import { useAction } from '../health/use-action';
import { hasEnded, isPersonsTurn } from '../live/turns';
import type { TurnProps } from '../live/turns';
import { useSession } from '../shell/session';
import { Button } from '../ui/button';
import { download } from '../ui/download';
import { newKey } from '../ui/new-key';
import { Problem } from '../ui/states';
import { ModelSteps } from './model-steps';

interface Props extends Omit<TurnProps, 'isLast'> {
  /** That of the next turn that was not withdrawn. */
  nextId?: string;
}

/** Under the last turn it would open out of sight. */
const reveal = (panel: HTMLElement | null) => void panel?.scrollIntoView({ block: 'nearest' });

/** What is seldom wanted of a turn, and so lies behind "More". Undefined if this reader has none of it. */
export function useExtras({ conversationId, turn, nextId }: Props): ReactNode {
  const { admin, isEndUser } = useSession();
  const canFork = hasEnded(turn) && !turn.superseded && turn.reason !== 'withdrawn';
  const isCase = !isEndUser && turn.state === 'completed' && !turn.imported && !isPersonsTurn(turn);
  const hasSteps = admin && !turn.untimed && turn.model_steps.length > 0;
  if (!canFork && !isCase && !hasSteps) return undefined;
  return (
    <div ref={reveal} className="card extras" role="group" aria-label="More about this turn">
      {canFork && <Fork conversationId={conversationId} before={nextId} />}
      {isCase && <SaveAsCase conversationId={conversationId} turnId={turn.id} />}
      {hasSteps && <ModelSteps conversationId={conversationId} steps={turn.model_steps} />}
    </div>
  );
}

function Fork({ conversationId, before }: { conversationId: string; before?: string }) {
  const { client } = useSession();
  const [idempotencyKey] = useState(newKey);
  const [forkId, setForkId] = useState<string>();
  const fork = useAction(
    async () => {
      const { thread_id } = await client.fork(conversationId, { before, idempotencyKey });
      // This button goes with its conversation, and would take the focus along.
      if (document.activeElement?.closest('.extras')) document.querySelector('main')?.focus();
      setForkId(thread_id);
    },
    { undone: 'Not forked.' },
  );
  if (forkId) return <Redirect to={`/conversations/${forkId}`} />;
  return (
    <Extra
      action={fork}
      note="Opens a copy of the conversation that ends with this turn. Nothing runs again."
    >
      <GitFork /> Fork from here
    </Extra>
  );
}

function SaveAsCase({ conversationId, turnId }: { conversationId: string; turnId: string }) {
  const { client } = useSession();
  const save = useAction(
    async () => download(await client.exportCase(conversationId, turnId), `case-${turnId}.jsonl`),
    { undone: 'Not saved.' },
  );
  return (
    <Extra
      action={save}
      note="A file for threadlog replay. It holds the user’s words and files up to here, and erasure does not reach it."
    >
      <Download /> Save as a case
    </Extra>
  );
}

interface ExtraProps {
  action: { run: () => void; isPending: boolean; problem?: string };
  note: string;
  children: ReactNode;
}

function Extra({ action: { run, isPending, problem }, note, children }: ExtraProps) {
  return (
    <div className="extra">
      <Button aria-disabled={isPending} onClick={({ detail: clicks }) => clicks < 2 && !isPending && run()}>
        {children}
      </Button>
      <p className="fine">{note}</p>
      {problem && <Problem>{problem}</Problem>}
    </div>
  );
}
