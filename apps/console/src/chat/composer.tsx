import { useMutation, useQuery } from '@tanstack/react-query';
import { ArrowUp, Square } from 'lucide-react';
import { useRef, useState } from 'react';
import type { KeyboardEvent, SyntheticEvent } from 'react';
import { POLL_MS } from '../shell/lists';
import { useSession } from '../shell/session';
import { Problem, Spinner } from '../ui/states';
import { Button } from '../ui/button';

interface Props {
  conversationId: () => string | Promise<string>;
  /** The agent of the last turn, which the next goes to unless another is picked. */
  lastAgent?: string | null;
  /** The turn that Stop is for, so that a late click cannot stop the next. */
  busyTurnId?: string;
  onSent: (conversationId: string) => void;
}

/** `crypto.randomUUID` is missing on a plain HTTP address. */
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join('-');

export function Composer({ conversationId, lastAgent, busyTurnId, onSent }: Props) {
  const isBusy = busyTurnId !== undefined;
  const { client } = useSession();
  const field = useRef<HTMLTextAreaElement>(null);
  const [text, setText] = useState('');
  const [picked, setPicked] = useState<string>();
  const { data: agents } = useQuery({
    queryKey: ['agents'],
    queryFn: () => client.agents(),
    refetchInterval: ({ state }) => !state.data?.names.length && POLL_MS,
  });
  const agent = agents?.names.find((name) => name === (picked ?? lastAgent)) ?? agents?.default ?? undefined;

  // A send whose answer was lost may have arrived. The same key makes a second try the same message.
  const unsent = useRef<{ content: string; key: string }>(undefined);
  const send = useMutation({
    async mutationFn(content: string) {
      if (unsent.current?.content !== content) unsent.current = { content, key: newKey() };
      const idempotencyKey = unsent.current.key;
      const threadId = await conversationId();
      await client.send(content, { threadId, agent, idempotencyKey });
      unsent.current = undefined;
      setText((typed) => (typed.startsWith(content) ? typed.slice(content.length) : typed));
      return threadId;
    },
  });
  const stop = useMutation({
    mutationFn: async () => client.stop(await conversationId(), { turnId: busyTurnId }),
  });

  const canSend = text.trim() !== '' && !send.isPending;
  const submit = (event: SyntheticEvent) => {
    event.preventDefault();
    field.current?.focus();
    if (canSend) send.mutate(text, { onSuccess: onSent });
  };
  const submitOnEnter = (event: KeyboardEvent) => {
    if (event.key === 'Enter' && !event.shiftKey && !event.nativeEvent.isComposing) submit(event);
  };
  const stopThread = () => {
    field.current?.focus();
    stop.mutate();
  };

  return (
    <div className="measure composer-dock">
      {send.error && <Problem>Not sent. {send.error.message}</Problem>}
      {stop.error && isBusy && <Problem>Not stopped. {stop.error.message}</Problem>}
      <form className="card composer" onSubmit={submit}>
        <textarea
          ref={field}
          aria-label="Message"
          placeholder={isBusy ? 'Queue another message' : 'Write a message'}
          rows={2}
          autoFocus={matchMedia('(pointer: fine)').matches}
          value={text}
          onChange={(event) => setText(event.target.value)}
          onKeyDown={submitOnEnter}
        />
        <div className="row">
          {agent !== undefined && (
            <select aria-label="Agent" value={agent} onChange={(event) => setPicked(event.target.value)}>
              {agents?.names.map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          )}
          <span className="grow" />
          {isBusy && (
            <Button disabled={stop.isPending} onClick={stopThread}>
              <Square /> Stop
            </Button>
          )}
          <button className="button primary" disabled={!canSend}>
            {send.isPending ? <Spinner /> : <ArrowUp />} Send
          </button>
        </div>
      </form>
    </div>
  );
}
