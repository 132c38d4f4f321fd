import { useMutation } from '@tanstack/react-query';
import { ArrowDown, MessagesSquare } from 'lucide-react';
import { useContext, useEffect, useRef } from 'react';
import type { ConversationState, TurnState } from '@threadlog/api/client';
import { OutgoingTurn, useOutgoing } from '../compose/outgoing-turns';
import { NEW } from '../compose/unsent';
import { Loaded } from '../health/loaded';
import { DoubtContext } from '../live/doubt';
import { ProgressContext } from '../live/progress';
import { isOpenTurn } from '../live/turns';
import type { useConversation } from '../live/use-conversation';
import { Button } from '../ui/button';
import { Empty, Spinner } from '../ui/states';
import { ChatTurn } from './turn';
import { useSoughtTurn } from './use-sought-turn';
import { useTranscriptScroll } from './use-transcript-scroll';

type Live = ReturnType<typeof useConversation>;

const RETRY_MS = 3000;

export function Transcript({ place, live, turns }: { place: string; live: Live; turns: TurnState[] }) {
  const { state, trouble, isPaused, readAt } = live;
  const outgoing = useOutgoing(place, turns, readAt);
  const sought = useSoughtTurn(live);
  const { viewport, isAtEnd, goToEnd } = useTranscriptScroll(turns[0]?.id, outgoing.at(-1)?.key, sought.id);
  const isEmpty = (place === NEW || state !== undefined) && turns.length + outgoing.length === 0;
  // A first message shows at once, with no "Loading…" above it.
  const isOnlyLoading = !state && !trouble && !isPaused && outgoing.length > 0;
  return (
    <>
      <div ref={viewport} className="page steady" role="region" aria-label="Turns" tabIndex={0}>
        <div className="measure transcript">
          {place !== NEW && !isOnlyLoading && (
            <Loaded query={{ data: state, error: trouble ?? null, isPaused }}>
              {(loaded) => <Turns state={loaded} live={live} soughtId={sought.id} />}
            </Loaded>
          )}
          {sought.isSeeking && (
            <p className="state muted" role="status">
              <Spinner /> Looking for the linked turn…
            </p>
          )}
          {sought.isMissing && (
            <p className="notice tone-quiet" role="status">
              The linked turn is not in this conversation.
            </p>
          )}
          {outgoing.map((entry) => (
            <OutgoingTurn key={entry.key} entry={entry} />
          ))}
          {isEmpty && (
            <Empty icon={MessagesSquare} title="Give an agent something to do">
              Watch its tools run, approve the calls that need you, and read it all back later. Closing this
              page stops nothing.
            </Empty>
          )}
        </div>
      </div>
      <div className="to-latest">
        {!isAtEnd && (
          <Button onClick={goToEnd}>
            <ArrowDown /> {state?.gates.length ? 'Approval needed' : 'Latest'}
          </Button>
        )}
      </div>
    </>
  );
}

interface TurnsProps {
  state: ConversationState;
  live: Live;
  soughtId?: string;
}

function Turns({ state, live: { drafts, progress, loadOlder }, soughtId }: TurnsProps) {
  const { conversation, turns, gates, next_cursor } = state;
  const { user_id, tenant, title } = conversation;
  const open = turns.find(isOpenTurn);
  const kept = turns.filter(({ reason }) => reason !== 'withdrawn');
  const nextIds = new Map(kept.map(({ id }, index) => [id, kept[index + 1]?.id]));
  const doubt = useContext(DoubtContext) ?? (state.held ? 'held' : undefined);
  return (
    <ProgressContext value={progress}>
      {next_cursor && <OlderTurns key={next_cursor} load={loadOlder} />}
      <DoubtContext value={doubt}>
        {turns.map((turn) => (
          <ChatTurn
            key={turn.id}
            conversationId={conversation.id}
            turn={turn}
            isLast={turn === kept.at(-1)}
            nextId={nextIds.get(turn.id)}
            isSought={turn.id === soughtId}
            gates={turn === open ? gates.map((gate) => ({ ...gate, user_id, tenant, title })) : undefined}
            drafts={turn === open ? drafts.filter((draft) => draft.turn_id === turn.id) : undefined}
          />
        ))}
      </DoubtContext>
    </ProgressContext>
  );
}

/** Loads when it is scrolled into view, or pressed. */
function OlderTurns({ load }: { load: () => Promise<void> }) {
  const button = useRef<HTMLButtonElement>(null);
  const { mutate, reset, isIdle, isPending, isError } = useMutation({ mutationFn: () => load() });
  useEffect(() => {
    if (!isIdle || !button.current) return undefined;
    const observer = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && mutate());
    observer.observe(button.current);
    return () => observer.disconnect();
  }, [isIdle, mutate]);
  useEffect(() => {
    if (!isError) return undefined;
    const timer = setTimeout(reset, RETRY_MS);
    return () => clearTimeout(timer);
  }, [isError, reset]);
  return (
    <Button ref={button} look="bare" disabled={isPending} onClick={() => mutate()}>
      {isError
        ? 'Older turns could not be loaded. Trying again…'
        : isPending
          ? 'Loading older turns…'
          : 'Older turns'}
    </Button>
  );
}
