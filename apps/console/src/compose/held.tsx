import { useQueryClient } from '@tanstack/react-query';
import { CirclePause } from 'lucide-react';
import { useState } from 'react';
import { flushSync } from 'react-dom';
import { useAction } from '../health/use-action';
import { refreshLists } from '../shell/lists';
import { useSession } from '../shell/session';
import { Button } from '../ui/button';
import { FormDialog } from '../ui/dialog';
import { focusComposer } from './focus';

export function Held({ conversationId }: { conversationId: string }) {
  const { client, admin } = useSession();
  const queries = useQueryClient();
  const [isAsking, setIsAsking] = useState(false);
  const release = useAction(
    async () => {
      await client.release(conversationId);
      void refreshLists(queries);
      flushSync(() => setIsAsking(false));
      focusComposer();
    },
    { undone: 'Not released.' },
  );
  return (
    <>
      <div className="notice tone-warn">
        <CirclePause />
        <span className="grow" role="status">
          This conversation is on hold.{' '}
          {admin
            ? 'The log lost its end, so its open turn may have done more than is shown.'
            : 'It goes on once an admin has checked it.'}
        </span>
        {admin && <Button onClick={() => setIsAsking(true)}>Release</Button>}
      </div>
      {isAsking && (
        <FormDialog
          title="Let this conversation go on?"
          confirm="Release it"
          action={release}
          onConfirm={() => release.run()}
          onClose={() => setIsAsking(false)}
        >
          <p>
            A tool that ran just before the loss may run again. Check with the systems that its tools call,
            and stop the turn instead if its work is done.
          </p>
        </FormDialog>
      )}
    </>
  );
}
