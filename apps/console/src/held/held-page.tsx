import { useQueryClient } from '@tanstack/react-query';
import { CirclePause } from 'lucide-react';
import { useState } from 'react';
import type { Shape } from '@threadlog/api';
import { Loaded, ShowMore } from '../health/loaded';
import { useAction } from '../health/use-action';
import { POLL_MS, refreshLists, useListing } from '../shell/lists';
import { Page } from '../shell/page';
import { useSession } from '../shell/session';
import { FormDialog } from '../ui/dialog';
import { countOf } from '../ui/format';
import { Empty } from '../ui/states';
import { Owner } from '../ui/whose';
import { HeldCard } from './held-card';

type Held = Shape<'HeldConversation'>;

export function HeldPage() {
  const { client } = useSession();
  const list = useListing(['lists', 'held'], (cursor) => client.held({ cursor }), POLL_MS);
  const [chosen, setChosen] = useState<Held>();
  const none = (
    <Empty icon={CirclePause} title="No thread is held">
      Open turns are held after the event log has lost its end, as in a restore.
    </Empty>
  );
  const cards = (all: Held[]) => (
    <>
      <p className="muted">
        The event log lost its end, so these turns may have done more than it says. Check with the systems
        that their tools call. Then release each, or stop it in its conversation if it has done its work.
      </p>
      {all.map((held) => (
        <HeldCard key={held.conversation_id} held={held} onRelease={() => setChosen(held)} />
      ))}
    </>
  );
  return (
    <Page title="Held threads">
      <div className="page">
        <div className="measure">
          <Loaded query={list} none={none}>
            {cards}
          </Loaded>
          <ShowMore query={list} />
        </div>
      </div>
      {chosen && <Release held={chosen} onClose={() => setChosen(undefined)} />}
    </Page>
  );
}

function Release({ held, onClose }: { held: Held; onClose: () => void }) {
  const { client } = useSession();
  const queries = useQueryClient();
  const release = useAction(
    async () => {
      await client.release(held.conversation_id);
      await refreshLists(queries);
      onClose();
    },
    { undone: 'Not released.' },
  );
  const lost = held.ran.filter(({ in_log }) => !in_log).length;
  return (
    <FormDialog
      title="Release the conversation?"
      confirm="Release"
      isDestructive={lost > 0}
      action={release}
      onConfirm={() => release.run()}
      onClose={onClose}
    >
      <p>
        <strong>{held.conversation_id.slice(0, 8)}</strong>, by <Owner of={held} />
      </p>
      <p className="muted">
        It goes on from where the log ends.{' '}
        {lost > 0
          ? `${countOf(lost, 'call')} that already ran may run again.`
          : 'Whatever it did after that may be done again.'}
      </p>
    </FormDialog>
  );
}
