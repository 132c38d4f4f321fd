import { ArrowUp, CornerDownRight, Pencil, Reply } from 'lucide-react';
import { useEffect } from 'react';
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
import { focusComposer, focusField, hasKeyboard, MESSAGE_FIELD } from './focus';
import type { Manner, SendFailure } from './outbox';
import { BLANK, isBlank } from './unsent';
import type { TypedMessage } from './unsent';
import { useStop } from './use-stop';

export const REDO_WARNING = 'Tools that have run are not undone, and may run again.';

interface Props {
  place: string;
  turns: TurnState[];
  /** The agent that the conversation was handed to, or `human`. */
  assignedTo?: string;
  isOthers: boolean;
  isHeld?: boolean;
}

function whyBack({ error, mayHaveArrived }: SendFailure): string {
  if (!error) return 'No longer trying. It may have arrived; sent again unchanged, it cannot arrive twice.';
  return whyNotDone(
    error,
    mayHaveArrived ? 'Not sent again, though an earlier try may have arrived.' : 'Not sent.',
  );
}

export function Composer({ place, turns, assignedTo, isOthers, isHeld }: Props) {
  const { unsent, outbox, admin } = useSession();
  const message = useObserved(unsent.all)[place] ?? BLANK;
  const refusal = useObserved(outbox.refusals)[place];
  const stop = useStop(place, turns, focusField);
  const agents = useAgents();
  const wanted = message.agent ?? assignedTo ?? turns.at(-1)?.agent;
  const agent = agents ? (agents.names.find((name) => name === wanted) ?? agents.default) : message.agent;
  const isWithPerson = assignedTo === HUMAN;
  // A message that names its agent would not follow a handoff.
  const goesThereAnyway = message.agent === undefined && agent === (assignedTo ?? agents?.default);
  const namedAgent = isWithPerson || goesThereAnyway ? undefined : (agent ?? undefined);
  const isEdit = message.replaces !== undefined;
  const mayReply = isWithPerson && !isEdit && (isOthers || admin);
  // In an admin's own conversation they are both sides, and write as its user unless they say otherwise.
  const isReplying = mayReply && isOthers;
  const maySteer =
    !isEdit && !isHeld && turns.some((turn) => turn.state === 'running' && turn.agent === agent);
  useEffect(() => {
    if (message.replaces !== undefined || hasKeyboard()) focusField();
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
    if (files.length === 0 || isReplying) return;
    event.preventDefault();
    addFiles([...files]);
  };
  const hasFiles = message.files.length > 0;
  const fileProblem = isReplying && hasFiles ? 'A reply cannot have files.' : problemWith(message.files);
  const canSend = !isBlank(message) && !fileProblem;
  const submit = (event: SyntheticEvent, manner: Manner | undefined = isReplying ? 'reply' : undefined) => {
    event.preventDefault();
    focusField();
    if (canSend && outbox.send(place, { ...message, agent: namedAgent }, turns.at(-1)?.id, manner))
      unsent.clear(place);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
    submit(event, maySteer && (event.ctrlKey || event.metaKey) ? 'steer' : undefined);
  };
  const invitation = turns.some(isOpenTurn) ? 'Queue another message' : 'Write a message';

  return (
    <>
      {refusal && <Problem>{whyBack(refusal)}</Problem>}
      {fileProblem && !refusal && <Problem>{fileProblem}</Problem>}
      {stop.problem && <Problem>{stop.problem}</Problem>}
      <form
        className="card composer"
        aria-label="Composer"
        tabIndex={-1}
        onSubmit={submit}
        onDragOver={(event) => event.dataTransfer.types.includes('Files') && event.preventDefault()}
        onDrop={(event) => takeFiles(event, event.dataTransfer)}
      >
        {isEdit && (
          <div className="notice tone-busy">
            <Pencil />
            <span className="grow">This edit replaces that turn and all later ones. {REDO_WARNING}</span>
            <Button
              onClick={() => {
                unsent.clear(place);
                focusComposer();
              }}
            >
              Cancel the edit
            </Button>
          </div>
        )}
        <Attached files={message.files} onChange={(files) => change({ files })} />
        <textarea
          id={MESSAGE_FIELD}
          aria-label={isReplying ? 'Reply' : 'Message'}
          placeholder={isReplying ? 'Reply as a person' : invitation}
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
        <div className="row wrap end">
          {!isReplying && <AttachButton onPick={addFiles} />}
          {isWithPerson && !isReplying && (
            <span className="fine" role="status">
              A person has this conversation.
            </span>
          )}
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
          {maySteer && canSend && (
            <Button
              look="other-way"
              title="Add it to the turn that is running (Ctrl+Enter)"
              onClick={(event) => submit(event, 'steer')}
            >
              <CornerDownRight /> Steer
            </Button>
          )}
          {mayReply && !isReplying && (
            <Button
              look="other-way"
              disabled={!canSend || hasFiles}
              onClick={(event) => submit(event, 'reply')}
            >
              <Reply /> Reply as a person
            </Button>
          )}
          {stop.button}
          <button className="button primary" disabled={!canSend}>
            <ArrowUp /> {isReplying ? 'Reply' : 'Send'}
          </button>
        </div>
      </form>
    </>
  );
}
