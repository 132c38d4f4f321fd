import { useQueryClient } from '@tanstack/react-query';
import { NotebookPen, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import type { Shape } from '@threadlog/api';
import { Loaded } from '../health/loaded';
import { useAction } from '../health/use-action';
import { statusOf } from '../health/words';
import { refreshLists } from '../shell/lists';
import { Page } from '../shell/page';
import { useSession } from '../shell/session';
import { IconButton } from '../ui/button';
import { FormDialog } from '../ui/dialog';
import { formatTime, preview } from '../ui/format';
import { Empty } from '../ui/states';
import { useMemories } from './use-memories';

type Memory = Shape<'Memory'>;

export function MemoriesPage() {
  const [doomed, setDoomed] = useState<Memory>();
  const none = (
    <Empty icon={NotebookPen} title="Nothing is remembered about you">
      An agent that has a memory keeps notes from your conversations for later ones.
    </Empty>
  );
  const list = (all: Memory[]) => (
    <>
      <p className="muted">Agents that have a memory see these notes in all your conversations.</p>
      <ul className="card rows listing" aria-label="Memories">
        {all.map((memory) => (
          <li key={memory.id} className="row">
            <div className="grow memory">
              <p className="verbatim" dir="auto">
                {memory.text}
              </p>
              <p className="fine">
                <time dateTime={memory.created_at}>{formatTime(memory.created_at)}</time> ·{' '}
                <Link href={`/conversations/${memory.conversation_id}`}>Open its conversation</Link>
              </p>
            </div>
            <IconButton
              icon={Trash2}
              label={`Remove: ${preview(memory.text)}`}
              onClick={() => setDoomed(memory)}
            />
          </li>
        ))}
      </ul>
    </>
  );
  return (
    <Page title="Memories">
      <div className="page">
        <div className="measure">
          <Loaded query={useMemories()} none={none}>
            {list}
          </Loaded>
        </div>
      </div>
      {doomed && <Remove memory={doomed} onClose={() => setDoomed(undefined)} />}
    </Page>
  );
}

function Remove({ memory, onClose }: { memory: Memory; onClose: () => void }) {
  const { client } = useSession();
  const queries = useQueryClient();
  const remove = useAction(
    async () => {
      await client.deleteMemory(memory.id).catch((error: unknown) => {
        // Another tab has removed it, or an earlier try whose answer was lost.
        if (statusOf(error) !== 404) throw error;
      });
      await refreshLists(queries);
      onClose();
    },
    { undone: 'Not removed.' },
  );
  return (
    <FormDialog
      title="Remove the memory?"
      confirm="Remove"
      isDestructive
      action={remove}
      onConfirm={() => remove.run()}
      onClose={onClose}
    >
      <p className="verbatim" dir="auto">
        {memory.text}
      </p>
      <p className="muted">No later turn is given it. What was said in its conversation stays there.</p>
    </FormDialog>
  );
}
