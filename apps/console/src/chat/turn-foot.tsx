import { compact, uniq } from 'es-toolkit/array';
import { sumBy } from 'es-toolkit/math';
import { Ellipsis } from 'lucide-react';
import { useContext, useState } from 'react';
import { Link } from 'wouter';
import type { TurnState } from '@threadlog/api/client';
import { focusComposer } from '../compose/focus';
import { GuestContext } from '../compose/guest';
import { useAction } from '../health/use-action';
import { hasEnded, isFolded, isPersonsTurn, isReply } from '../live/turns';
import type { TurnProps } from '../live/turns';
import { useSession } from '../shell/session';
import { Button, IconButton } from '../ui/button';
import { formatDuration, formatTime } from '../ui/format';
import { Problem } from '../ui/states';
import { useDeliberate } from '../ui/use-deliberate';
import { Feedback, Ratings } from './feedback';
import { Progress } from './progress';
import { Redo } from './redo';
import { Spend } from './spend';
import { useExtras } from './turn-extras';

export function TurnFoot({ conversationId, turn, isLast, nextId }: TurnProps & { nextId?: string }) {
  const { admin, isEndUser } = useSession();
  const isGuest = useContext(GuestContext);
  const known_cost_usd = String(sumBy(turn.model_steps, (step) => Number(step.cost_usd)));
  const releases = uniq(compact([turn, ...turn.model_steps].map(({ release }) => release)));
  const hasAnswerToRate = turn.reason !== 'withdrawn' && (isReply(turn) || !isPersonsTurn(turn));
  const isSettled = hasEnded(turn) && !turn.superseded && !isGuest;
  const extras = useExtras({ conversationId, turn, nextId });
  const [showsExtras, setShowsExtras] = useState(false);
  return (
    <>
      <footer className="row wrap turn-foot">
        {!isFolded(turn) && <Progress turn={turn} />}
        {turn.state === 'queued' && <Withdraw conversationId={conversationId} turnId={turn.id} />}
        {turn.superseded && !isFolded(turn) && <span className="badge tone-quiet">Superseded</span>}
        {hasEnded(turn) && <span className="fine">{timingOf(turn)}</span>}
        <Spend of={{ ...turn, known_cost_usd }} lacksCalls={turn.cut_steps !== undefined} />
        {admin && releases.length > 1 && <span className="fine">Release {releases.join(', then ')}</span>}
        {!turn.imported && !isEndUser && (
          <Link className="figure" href={`/conversations/${conversationId}/log?turn=${turn.id}`}>
            Events
          </Link>
        )}
        <span className="row wrap tight turn-tools">
          {isSettled && !turn.job && !isReply(turn) && (
            <Redo conversationId={conversationId} turn={turn} isLast={isLast} />
          )}
          {isSettled && hasAnswerToRate && <Feedback conversationId={conversationId} turn={turn} />}
          {extras && !isGuest && (
            <IconButton
              icon={Ellipsis}
              label="More"
              aria-expanded={showsExtras}
              onClick={() => setShowsExtras(!showsExtras)}
            />
          )}
        </span>
      </footer>
      {showsExtras && extras}
      <Ratings turn={turn} />
    </>
  );
}

function timingOf(turn: TurnState): string {
  const { agent, received_at, started_at, ended_at, untimed, reason } = turn;
  if (isPersonsTurn(turn)) return formatTime(received_at);
  if (untimed) return `Imported ${formatTime(received_at)}`;
  const hasRun = started_at && ended_at && reason !== 'withdrawn';
  const took = hasRun && formatDuration(Date.parse(ended_at) - Date.parse(started_at));
  return [agent, formatTime(received_at), took].filter(Boolean).join(' · ');
}

function Withdraw({ conversationId, turnId }: { conversationId: string; turnId: string }) {
  const { client } = useSession();
  const deliberate = useDeliberate(turnId);
  const withdraw = useAction(() => client.stop(conversationId, { turnId }), {
    undone: 'Not withdrawn.',
    needsEngine: true,
  });
  return (
    <>
      <Button
        look="bare"
        disabled={withdraw.isPending || withdraw.isDone}
        onClick={deliberate(() => {
          focusComposer();
          withdraw.run();
        })}
      >
        Withdraw the message
      </Button>
      {withdraw.problem && <Problem>{withdraw.problem}</Problem>}
    </>
  );
}
