import { Square } from 'lucide-react';
import { useEffect } from 'react';
import type { TurnState } from '@threadlog/api/client';
import { useAction } from '../health/use-action';
import { hasEnded, isOpenTurn } from '../live/turns';
import { useSession } from '../shell/session';
import { Button } from '../ui/button';
import { useDeliberate } from '../ui/use-deliberate';

/** It names the turn, so that a late click cannot stop the next. Its error goes when that turn has ended. */
export function useStop(conversationId: string, turns: TurnState[], onPress: () => void) {
  const { client } = useSession();
  const turnId = turns.find(isOpenTurn)?.id;
  // A queued message counts from the moment at which it is next.
  const deliberate = useDeliberate(turns.find((turn) => !hasEnded(turn))?.id);
  const { run, reset, isPending, problem } = useAction(
    (named: string) => client.stop(conversationId, { turnId: named }),
    {
      undone: 'Not stopped.',
      needsEngine: true,
    },
  );
  useEffect(reset, [reset, turnId]);
  const button = turnId !== undefined && (
    <Button
      disabled={isPending}
      onClick={deliberate(() => {
        onPress();
        run(turnId);
      })}
    >
      <Square /> Stop
    </Button>
  );
  return { button, problem };
}
