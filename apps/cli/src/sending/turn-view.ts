import { argumentsOf, textOfResult, TurnFollower } from '@threadlog/turn';
import type { Change, TurnItem } from '@threadlog/turn';
import { brief, renderCut } from '../render';

/** A piece of the reply, or with a tone, a line of its own. */
export interface Piece {
  text: string;
  tone?: 'dim' | 'green' | 'red';
}

/** Turns a thread's events and deltas, from its start, into what the terminal shows. */
export class TurnView extends TurnFollower {
  pieces(item: TurnItem): Piece[] {
    return this.next(item).flatMap((change) => this.piecesOf(change));
  }

  private piecesOf(change: Change): Piece[] {
    if (change.type === 'ended' && change.ending.outcome === 'stopped')
      return [{ tone: 'dim', text: '[Interrupted]' }];
    if (change.type === 'ended' && change.ending.outcome === 'completed' && change.ending.cutBy)
      return [{ tone: 'dim', text: renderCut(change.ending.cutBy) }];
    if (change.type === 'text' && change.kind === 'text' && this.isOwn(change.run)) {
      const restart: Piece[] = change.startsOver ? [{ tone: 'dim', text: '[The model started again.]' }] : [];
      return [...restart, { text: change.text }];
    }
    if (change.type === 'step_waiting') {
      const { model, error } = change.wait;
      return [{ tone: 'dim', text: `  … waiting for the provider of ${brief(model)}: ${brief(error)}` }];
    }
    if (change.type === 'call_waiting') {
      const whom = change.wait.wait === 'client' ? "the front end's answer" : 'its job to call back';
      return [{ tone: 'dim', text: `  … ${brief(change.call.name)} waits for ${whom}` }];
    }
    if (change.type !== 'call_started' && change.type !== 'call_ended') return [];
    const { run, call } = change;
    const tool = brief(this.isOwn(run) ? call.name : `${run.agent} › ${call.name}`);
    if (change.type !== 'call_ended')
      return [{ tone: 'dim', text: `  → ${tool} ${brief(JSON.stringify(argumentsOf(call)))}` }];
    const [tone, mark] = call.status === 'succeeded' ? (['green', '✓'] as const) : (['red', '✗'] as const);
    return [{ tone, text: `  ${mark} ${tool}: ${brief(textOfResult(change.result))}` }];
  }
}
