import { useQueryClient } from '@tanstack/react-query';
import { PenLine, Trash2 } from 'lucide-react';
import { useState } from 'react';
import type { Shape } from '@threadlog/api';
import { useAction } from '../health/use-action';
import { refreshLists } from '../shell/lists';
import { useSession } from '../shell/session';
import { IconButton } from '../ui/button';
import { Field, fieldText, FormDialog } from '../ui/dialog';
import { Owner } from '../ui/whose';
import { isOfMission, Title } from './title';

interface Props {
  conversation: Shape<'Conversation'>;
  onDeleted?: () => void;
}

type DialogProps = Props & { onClose: () => void };

export function Manage(props: Props) {
  const [open, setOpen] = useState<'rename' | 'delete'>();
  const onClose = () => setOpen(undefined);
  return (
    <>
      {!isOfMission(props.conversation) && (
        <IconButton icon={PenLine} label="Rename" onClick={() => setOpen('rename')} />
      )}
      <IconButton icon={Trash2} label="Delete" onClick={() => setOpen('delete')} />
      {open === 'rename' && <Rename {...props} onClose={onClose} />}
      {open === 'delete' && <Delete {...props} onClose={onClose} />}
    </>
  );
}

function Rename({ conversation, onClose }: DialogProps) {
  const { client } = useSession();
  const queries = useQueryClient();
  const rename = useAction(
    async (title: string) => {
      await client.rename(conversation.id, title);
      void refreshLists(queries);
      onClose();
    },
    { undone: 'Not renamed.' },
  );
  return (
    <FormDialog
      title="Rename the conversation"
      confirm="Save"
      action={rename}
      onConfirm={(fields) => rename.run(fieldText(fields, 'title'))}
      onClose={onClose}
    >
      <Field label="Title">
        <input
          name="title"
          defaultValue={conversation.title}
          required
          onFocus={(event) => event.target.select()}
        />
      </Field>
    </FormDialog>
  );
}

function Delete({ conversation, onDeleted, onClose }: DialogProps) {
  const { client, isEndUser, unsent, outbox } = useSession();
  const queries = useQueryClient();
  const isMission = isOfMission(conversation);
  const erase = useAction(
    async () => {
      await client.erase(conversation.id);
      unsent.discard(conversation.id);
      outbox.forget(({ place }) => place === conversation.id);
      void refreshLists(queries);
      onClose();
      onDeleted?.();
    },
    { undone: 'Not deleted.' },
  );
  return (
    <FormDialog
      title={isMission ? 'Delete the conversation and its mission?' : 'Delete the conversation?'}
      confirm={isEndUser ? 'Delete' : 'Erase for good'}
      isDestructive
      action={erase}
      onConfirm={() => erase.run()}
      onClose={onClose}
    >
      <p>
        <strong>
          <Title of={conversation} />
        </strong>
        , by <Owner of={conversation} />
      </p>
      {isMission && (
        <p className="notice tone-warn">
          This is a mission’s conversation. The mission is deleted with it, with its goal and schedule, and
          never runs again.
        </p>
      )}
      <p className="muted">
        {isEndUser
          ? 'It leaves your list, and you cannot open it again. Work that is under way goes on, and the people who run this service keep a copy.'
          : 'Its messages, calls and files are erased for everyone. This cannot be undone.'}
      </p>
    </FormDialog>
  );
}
