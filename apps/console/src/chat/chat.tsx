import { useMutation } from '@tanstack/react-query';
import { ArrowDown } from 'lucide-react';
import { useEffect, useRef } from 'react';
import type { ConversationState } from '@threadlog/client';
import type { Draft } from '../live/drafts';
import { hasEnded } from '../live/turns';
import { Problem } from '../ui/states';
import { Composer } from './composer';
import { Invitation } from './new-conversation';
import { Turn } from './turn';
import { useTranscriptScroll } from './use-transcript-scroll';
import { Button } from '../ui/button';

interface Props {
  state: ConversationState;
  drafts: Draft[];
  loadOlder: () => Promise<void>;
}

export function Chat({ state: { conversation, turns, gates, next_cursor }, drafts, loadOlder }: Props) {
  const { viewport, onScroll, isAtEnd, goToEnd } = useTranscriptScroll(turns[0]?.id);
  const open = turns.find((turn) => turn.state === 'running' || turn.state === 'paused');
  return (
    <>
      <div
        ref={viewport}
        className="page chat"
        role="region"
        aria-label="Turns"
        tabIndex={0}
        onScroll={onScroll}
      >
        <div className="measure transcript">
          {next_cursor && <OlderTurns key={next_cursor} load={loadOlder} />}
          {turns.length === 0 && <Invitation />}
          {turns.map((turn) => (
            <Turn
              key={turn.id}
              conversationId={conversation.id}
              turn={turn}
              gates={turn === open ? gates : undefined}
              drafts={turn === open ? drafts.filter((draft) => draft.turn_id === turn.id) : undefined}
            />
          ))}
        </div>
      </div>
      <div className="to-latest">
        {!isAtEnd && (
          <Button onClick={goToEnd}>
            <ArrowDown /> {gates.length > 0 ? 'Approval needed' : 'Latest'}
          </Button>
        )}
      </div>
      <Composer
        conversationId={() => conversation.id}
        lastAgent={turns.at(-1)?.agent}
        busyTurnId={(open ?? turns.find((turn) => !hasEnded(turn)))?.id}
        onSent={goToEnd}
      />
    </>
  );
}

/** Loads when it is scrolled into view, or pressed. */
function OlderTurns({ load }: { load: () => Promise<void> }) {
  const button = useRef<HTMLButtonElement>(null);
  const { mutate, isIdle, isPending, error } = useMutation({ mutationFn: load });
  useEffect(() => {
    if (!isIdle || !button.current) return undefined;
    const observer = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && mutate());
    observer.observe(button.current);
    return () => observer.disconnect();
  }, [isIdle, mutate]);
  if (error) return <Problem retry={() => mutate()}>Older turns were not loaded. {error.message}</Problem>;
  return (
    <Button ref={button} look="bare" disabled={isPending} onClick={() => mutate()}>
      {isPending ? 'Loading older turns…' : 'Older turns'}
    </Button>
  );
}
