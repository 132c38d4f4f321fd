import type { LanguageModelV3StreamPart } from '@ai-sdk/provider';
import type { StreamPhase } from '../model';
import type { Habits } from './habits';

/** Follows one stream, and says after each part what a silence would mean there. */
export class StreamPhases {
  /** Calls that the provider runs itself, and that have no result yet. */
  private readonly providerCalls = new Set<string>();

  constructor(private readonly habits: Habits) {}

  /** From the request until the first part. */
  get first(): StreamPhase {
    const { api, isHosted, thinksUnseen } = this.habits;
    if (thinksUnseen) return 'working';
    // These packages show nothing of a response before its first event, which the hosted APIs send at once.
    return api !== 'other' && isHosted ? 'reading' : 'withholding';
  }

  /** Undefined for a part that takes the answer no further. */
  after(part: LanguageModelV3StreamPart): StreamPhase | undefined {
    const phase = this.phaseOf(part);
    return phase && this.providerCalls.size > 0 ? 'working' : phase;
  }

  private phaseOf(part: LanguageModelV3StreamPart): StreamPhase | undefined {
    const { api, thinksUnseen } = this.habits;
    switch (part.type) {
      case 'stream-start':
        return thinksUnseen ? 'working' : 'reading';
      case 'text-delta':
        // A provider's call with no result is over once the model writes again.
        if (part.delta !== '') this.providerCalls.clear();
        return part.delta === '' ? undefined : 'writing';
      case 'text-start':
        return api === 'other' ? undefined : 'writing';
      case 'text-end':
        return api === 'other' && thinksUnseen ? 'working' : 'writing';
      case 'reasoning-start':
        return 'working';
      case 'reasoning-delta':
        return part.delta === '' ? undefined : this.inReasoning;
      case 'reasoning-end':
        return thinksUnseen ? 'working' : 'writing';
      case 'tool-input-start':
        if (part.providerExecuted) this.providerCalls.add(part.id);
        return this.inCall;
      case 'tool-input-delta':
        return part.delta === '' ? undefined : this.inCall;
      case 'tool-call':
        if (part.providerExecuted) this.providerCalls.add(part.toolCallId);
        // Gemini and Ollama send each call whole, so the next may be under way.
        return api === 'other' ? 'withholding' : 'writing';
      case 'tool-result':
        if (!part.preliminary) this.providerCalls.delete(part.toolCallId);
        return thinksUnseen ? 'working' : 'reading';
      default:
        return undefined;
    }
  }

  /** Anthropic displays a summary, which comes in bursts. */
  private get inReasoning(): StreamPhase {
    const { api, thinksUnseen } = this.habits;
    if (thinksUnseen || api === 'responses') return 'working';
    return api === 'messages' ? 'withholding' : 'writing';
  }

  /** Anthropic sends an argument only when it is whole, which can take many minutes. Some of vLLM's parsers do too. */
  private get inCall(): StreamPhase {
    const { api, isClaude } = this.habits;
    if (isClaude) return 'working';
    return api === 'responses' ? 'writing' : 'withholding';
  }
}
