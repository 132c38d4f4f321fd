import { isDeepStrictEqual } from 'node:util';
import { wholeAnswer } from './whole-answer';

export const isThinking = ({ type }) => type === 'thinking' || type === 'redacted_thinking';

/** What a fake has answered. It stands in for the keys with which a real server checks its signatures. */
export class Issued {
  signatures = { anthropic: new Set(), openai: new Set(), google: new Set() };
  /** By signature, the outlines of the Anthropic answers that held it. Tests may use one signature twice. */
  outlines = new Map();
  /** By the id of a Responses item, the id of the reasoning item directly before it. */
  reasoningBefore = new Map();

  remember(api, events) {
    const answer = wholeAnswer(api, events);
    if (api === 'anthropic') this.rememberBlocks(answer.content);
    if (api === 'openai') this.rememberItems(answer.output);
    if (api === 'google') {
      for (const part of answer.candidates?.[0].content.parts ?? [])
        this.sign('google', part.thoughtSignature);
    }
    if (api === 'chat') {
      for (const call of answer.choices[0].message.tool_calls ?? []) {
        this.sign('google', call.extra_content?.google?.thought_signature);
      }
    }
  }

  hasSignature(signer, signature) {
    return this.signatures[signer].has(signature);
  }

  /**
   * Whether a thinking block came back among the same blocks, up to the last thinking of its answer.
   * The answer may start anywhere in `blocks`, because a message can join several answers.
   */
  isInItsPlace(block, blocks) {
    const returned = outlineOf(blocks);
    const mark = markOf(block);
    return (this.outlines.get(signatureOf(block)) ?? []).some((outline) => {
      const start = returned.indexOf(mark) - outline.indexOf(mark);
      return start >= 0 && isDeepStrictEqual(returned.slice(start, start + outline.length), outline);
    });
  }

  sign(signer, signature) {
    if (signature) this.signatures[signer].add(signature);
  }

  rememberBlocks(blocks) {
    const outline = outlineOf(blocks.slice(0, blocks.findLastIndex(isThinking) + 1));
    for (const signature of blocks.filter(isThinking).map(signatureOf)) {
      this.sign('anthropic', signature);
      this.outlines.set(signature, [...(this.outlines.get(signature) ?? []), outline]);
    }
  }

  rememberItems(items) {
    for (const [index, item] of items.entries()) {
      this.sign('openai', item.encrypted_content);
      const before = items[index - 1];
      const followsReasoning = before?.type === 'reasoning' && item.type !== 'reasoning';
      this.reasoningBefore.set(item.id, followsReasoning ? before.id : undefined);
    }
  }
}

const signatureOf = (block) => block.signature ?? block.data;
const markOf = (block) =>
  isThinking(block) ? JSON.stringify([signatureOf(block), block.thinking]) : block.type;

/** Blank text cannot be sent back, so it does not count. Neighbouring texts count as one. */
const outlineOf = (blocks) =>
  blocks
    .filter(({ type, text }) => type !== 'text' || text.trim() !== '')
    .map(markOf)
    .filter((mark, index, marks) => mark !== 'text' || marks[index - 1] !== 'text');
