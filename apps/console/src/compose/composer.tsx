import { ArrowUp, Pencil } from 'lucide-react';
import { useEffect, useRef } from 'react';
import type { ClipboardEvent, DragEvent, KeyboardEvent, SyntheticEvent } from 'react';
import type { TurnState } from '@threadlog/api/client';
import { whyNotDone } from '../health/words';
import { HUMAN, isOpenTurn } from '../live/turns';
import { useAgents } from '../shell/lists';
import { useSession } from '../shell/session';
import { Button } from '../ui/button';
import { useObserved } from '../ui/observable';
import { Problem } from '../ui/states';
import { AttachButton, Attached } from './attached';
import { attach, problemWith } from './attachments';
import { BLANK, isBlank } from './unsent';
import type { TypedMessage } from './unsent';
import { useStop } from './use-stop';

export const REDO_WARNING = 'Tools that have run are not undone, and may run again.';

interface Props {
  place: string;
  turns: TurnState[];
  /** The agent that the conversation was handed to, or `human`. */
  assignedTo?: string;
}

export function Composer({ place, turns, assignedTo }: Props) {
  const { unsent, outbox } = useSession();
  const field = useRef<HTMLTextAreaElement>(null);
  const focus = () => field.current?.focus();
  const message = useObserved(unsent.all)[place] ?? BLANK;
  const refusal = useObserved(outbox.refusals)[place];
  const stop = useStop(place, turns, focus);
  const agents = useAgents();
  const wanted = message.agent ?? assignedTo ?? turns.at(-1)?.agent;
  const agent = agents ? (agents.names.find((name) => name === wanted) ?? agents.default) : message.agent;
  const isWithPerson = assignedTo === HUMAN;
  // A message that names its agent would not follow a handoff.
  const goesThereAnyway = message.agent === undefined && agent === (assignedTo ?? agents?.default);
  const namedAgent = isWithPerson || goesThereAnyway ? undefined : (agent ?? undefined);
  const isEdit = message.replaces !== undefined;
  useEffect(() => {
    // On a phone, focus would bring up the keyboard.
    if (message.replaces !== undefined || matchMedia('(pointer: fine)').matches) focus();
  }, [place, message.replaces]);
  useEffect(() => {
    // An agent that was chosen before a handoff would take every later message back.
    if (assignedTo !== undefined && unsent.at(place).replaces === undefined)
      unsent.change(place, { agent: undefined });
  }, [unsent, place, assignedTo]);

  const change = (fields: Partial<TypedMessage>) => {
    unsent.change(place, fields);
    outbox.refuse(place, undefined);
  };
  const addFiles = (files: File[]) => change({ files: [...message.files, ...files.map(attach)] });
  const takeFiles = (event: ClipboardEvent | DragEvent, { files }: DataTransfer) => {
    if (files.length === 0) return;
    event.preventDefault();
    addFiles([...files]);
  };
  const fileProblem = problemWith(message.files);
  const canSend = !isBlank(message) && !fileProblem;
  const submit = (event: SyntheticEvent) => {
    event.preventDefault();
    focus();
    if (canSend && outbox.send(place, { ...message, agent: namedAgent }, turns.at(-1)?.id))
      unsent.clear(place);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === 'Enter' && !event.shiftKey && !event.nativeEvent.isComposing) submit(event);
  };

  return (
    <>
      {refusal && (
        <Problem>
          {whyNotDone(
            refusal.error,
            refusal.mayHaveArrived ? 'Not sent again, though an earlier try may have arrived.' : 'Not sent.',
          )}
        </Problem>
      )}
      {fileProblem && !refusal && <Problem>{fileProblem}</Problem>}
      {stop.problem && <Problem>{stop.problem}</Problem>}
      <form
        className="card composer"
        onSubmit={submit}
        onDragOver={(event) => event.dataTransfer.types.includes('Files') && event.preventDefault()}
        onDrop={(event) => takeFiles(event, event.dataTransfer)}
      >
        {isEdit && (
          <div className="notice tone-busy">
            <Pencil />
            <span className="grow">This edit replaces that turn and all later ones. {REDO_WARNING}</span>
            <Button onClick={() => unsent.clear(place)}>Cancel the edit</Button>
          </div>
        )}
        <Attached files={message.files} onChange={(files) => change({ files })} />
        <textarea
          ref={field}
          aria-label="Message"
          placeholder={turns.some(isOpenTurn) ? 'Queue another message' : 'Write a message'}
          rows={2}
          dir="auto"
          value={message.text}
          onChange={(event) => change({ text: event.target.value })}
          onKeyDown={onKeyDown}
          // A spreadsheet copies its cells as text and as a picture, and the text is what is meant.
          onPaste={(event) =>
            event.clipboardData.types.includes('text/plain') || takeFiles(event, event.clipboardData)
          }
        />
        <div className="row">
          <AttachButton onPick={addFiles} />
          {isWithPerson && <span className="fine">A person has this conversation.</span>}
          {agent && !isWithPerson && (
            <select
              aria-label="Agent"
              value={agent}
              onChange={(event) => change({ agent: event.target.value })}
            >
              {(agents?.names ?? [agent]).map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          )}
          <span className="grow" />
          {stop.button}
          <button className="button primary" disabled={!canSend}>
            <ArrowUp /> Send
          </button>
        </div>
      </form>
    </>
  );
}
