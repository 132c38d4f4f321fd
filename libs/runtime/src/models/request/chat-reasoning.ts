import type { Reply } from '../../core/messages';
import { reasoningSourceOf } from '../blocks';
import type { Dialect } from './dialect';

interface ChatReasoning {
  /** For the assistant's message. */
  fields: Record<string, unknown>;
  /** What goes in front of its text. */
  opening?: string;
}

/** Chat Completions has no standard place for reasoning, so it returns in the field that it came in. */
export function chatReasoning(
  reply: Reply,
  isOwn: boolean,
  { rules, isModelObject }: Dialect,
): ChatReasoning {
  if (rules.reasoning === 'never') return { fields: {} };
  const texts: Record<string, string> = {};
  for (const thought of isOwn ? reply.reasoning : []) {
    const source = reasoningSourceOf(thought);
    texts[source] = (texts[source] ?? '') + thought.text.toWellFormed();
  }
  const { tags, ...given } = texts;
  // A model object's package is given the reasoning as parts, and names the field itself.
  const fields = { ...(!isModelObject && given), ...(isOwn && reply.provider_metadata?.openaiCompatible) };
  if (rules.reasoning === 'with-tags') return { fields, opening: tags && `<think>${tags}</think>\n\n` };
  if (rules.reasoning === 'as-given' || given.reasoning_content) return { fields };
  if (rules.reasoning === 'never-empty')
    return { fields: { ...fields, reasoning_content: given.reasoning || ' ' } };
  return { fields: given.reasoning ? fields : { ...fields, reasoning_content: '' } };
}
