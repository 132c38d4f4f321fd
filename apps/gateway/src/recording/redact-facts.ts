import type { Redact } from '@threadlog/redaction';
import type { Fact } from './facts';

/** Takes secrets out of outputs and errors, as the engine does. It comes before any text is cut to its limit. */
export function redactFacts(facts: readonly Fact[], redact: Redact): Fact[] {
  return facts.map((fact) => {
    if (fact.kind === 'end') {
      return { ...fact, reason: fact.reason && redact(fact.reason), error: fact.error && redact(fact.error) };
    }
    if (fact.kind !== 'result') return fact;
    const sent = fact.outcome;
    const outcome =
      'error' in sent ? { ...sent, error: redact(sent.error) } : { output: redact(sent.output) };
    return { ...fact, outcome, sentOutcome: sent };
  });
}
