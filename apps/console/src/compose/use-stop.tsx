import { Square } from 'lucide-react';
import { useEffect } from 'react';
import { useAction } from '../health/use-action';
import { useSession } from '../shell/session';
import { Button } from '../ui/button';
import { useDeliberate } from '../ui/use-deliberate';

/** It names the turn, so that a late click cannot stop the next. Its error goes when that turn has ended. */
export function useStop(conversationId: string, turnId: string | undefined, onPress: () => void) {
  const { client } = useSession();
  const deliberate = useDeliberate(turnId);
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
