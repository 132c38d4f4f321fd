import type { Bus } from '@threadlog/log';
import { personKey } from '@threadlog/events';
import type { Delta } from '@threadlog/events';
import type { TextKind } from '@threadlog/turn';
import { MOST_RETRIES } from '../agents/schema';
import { stepIdOf } from '../core/drafts';
import type { Written } from '../core/drafts';
import { ownerIn } from '../core/identity';
import type { Conversation, Run, Thread } from '../core/state';
import type { Model, ModelRequest } from '../models/model';
import type { Task } from './task';

const ATTEMPTS_PER_START = MOST_RETRIES + 1;
/** A longer text could fill a stream's buffer at once, so a client that joins late gets it when the step ends. */
const LONGEST_CATCH_UP = 1024 * 1024;
/** With every character escaped, it still fits in a NATS message. */
const PIECE = 8 * 1024;
const KINDS: TextKind[] = ['reasoning', 'text'];

interface OpenTry {
  owner: string;
  place: Omit<Delta, 'kind' | 'offset' | 'text'>;
  written: Written;
}

/** Publishes what models write, and keeps it until their steps end, for clients that join late. */
export class Broadcasts {
  private readonly open = new Map<Task, OpenTry>();

  constructor(private readonly bus: Bus) {}

  /** Gives, for each try at a step, the function that publishes its text from offset 0. */
  begin(
    { state, thread, run }: { state: Conversation; thread: Thread; run: Run },
    task: Task,
  ): (model: Model) => ModelRequest['onDelta'] {
    const owner = personKey(ownerIn(state));
    let tries = 0;
    return (model) => {
      tries++;
      const place = {
        conversation_id: state.id,
        turn_id: thread.turnId,
        execution_id: run.executionId,
        step_id: stepIdOf(run),
        agent: run.agent,
        provider: model.provider,
        model: model.name,
        after_version: state.version,
        // Higher for each try, and higher still after a wait or a takeover.
        attempt: (thread.starts - 1) * ATTEMPTS_PER_START + Math.min(tries, ATTEMPTS_PER_START),
      };
      const written = { text: '', reasoning: '' };
      const thisTry = { owner, place, written };
      return (kind, text) => {
        if (task.controller.signal.aborted || text === '') return;
        // An earlier try's text stands until this one says something.
        task.written = written;
        this.open.set(task, thisTry);
        const offset = written[kind].length;
        written[kind] += text;
        const can_catch_up = written[kind].length <= LONGEST_CATCH_UP;
        this.bus.publishDelta(owner, { ...place, kind, offset, text, can_catch_up });
      };
    };
  }

  end(task: Task): void {
    this.open.delete(task);
  }

  /** The text so far of each step under way, in one of a person's conversations or in all of them. */
  soFar(owner: string, conversationId?: string): Delta[] {
    const isWanted = (open: OpenTry) =>
      open.owner === owner && (conversationId === undefined || open.place.conversation_id === conversationId);
    return [...this.open.values()]
      .filter(isWanted)
      .flatMap((open) => KINDS.flatMap((kind) => inPieces(open, kind)));
  }
}

function inPieces({ place, written }: OpenTry, kind: TextKind): Delta[] {
  const whole = written[kind];
  if (whole.length > LONGEST_CATCH_UP) return [];
  return Array.from({ length: Math.ceil(whole.length / PIECE) }, (_, index) => {
    const offset = index * PIECE;
    const text = whole.slice(offset, offset + PIECE);
    return { ...place, kind, offset, text, can_catch_up: true, is_catch_up: true };
  });
}
