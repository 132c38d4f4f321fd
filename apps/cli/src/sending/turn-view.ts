import { filePath } from '@threadlog/events';
import { argumentsOf, textOfResult, TurnFollower } from '@threadlog/turn';
import type { Change, ChangeOf, TurnItem } from '@threadlog/turn';
import { brief, renderCut } from '../render';

/** A piece of the reply, or with a tone, a line of its own. */
export interface Piece {
  text: string;
  tone?: 'dim' | 'green' | 'red';
}

/** Turns a thread's events and deltas, from its start, into what the terminal shows. */
export class TurnView extends TurnFollower {
  constructor(private readonly conversationId: string) {
    super();
  }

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
    if (change.type === 'steered')
      return [{ tone: 'dim', text: `[Steered: ${brief(change.steer.content)}]` }];
    if (change.type === 'left_to_person') return [{ tone: 'dim', text: '[A person will answer.]' }];
    if (!('call' in change)) return [];
    const { run, call } = change;
    const tool = brief(this.isOwn(run) ? call.name : `${run.agent} › ${call.name}`);
    switch (change.type) {
      case 'call_started':
        return [{ tone: 'dim', text: `  → ${tool} ${brief(JSON.stringify(argumentsOf(call)))}` }];
      case 'call_progress':
        return [{ tone: 'dim', text: `  … ${tool}: ${brief(textOfProgress(change.value))}` }];
      case 'tool_step':
        return piecesOfStep(tool, change);
      case 'call_sleeping':
        return [{ tone: 'dim', text: `  … ${tool} sleeps until ${change.until}` }];
      case 'file_attached': {
        const { id, filename, media_type } = change.file;
        return [
          {
            tone: 'green',
            text: `  ↓ ${brief(filename ?? media_type)}: ${filePath(this.conversationId, id)}`,
          },
        ];
      }
      case 'call_ended': {
        const [tone, mark] =
          call.status === 'succeeded' ? (['green', '✓'] as const) : (['red', '✗'] as const);
        return [{ tone, text: `  ${mark} ${tool}: ${brief(textOfResult(change.result))}` }];
      }
      default:
        return [];
    }
  }
}

const textOfProgress = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value));

/** A step has a line once it has ended. A sleep has had its own. */
function piecesOfStep(tool: string, { step }: ChangeOf<'tool_step'>): Piece[] {
  if (step.endedAt === undefined || step.sleepsUntil !== undefined) return [];
  const name = `${tool} › ${brief(step.name)}`;
  if (step.status === 'succeeded') return [{ tone: 'dim', text: `    ✓ ${name}` }];
  return [{ tone: 'red', text: `    ✗ ${name}: ${brief(step.error ?? '')}` }];
}
