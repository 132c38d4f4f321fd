import { firstBytes, LIMITS } from '@threadlog/events';
import type { BodyRef, StoredFile } from '@threadlog/events';
import type { Patience } from './retry';

/** How texts and outputs become bodies, wherever their bytes are kept. */
export abstract class BodyStore {
  abstract putBytes(conversationId: string, data: Buffer, patience?: Patience): Promise<BodyRef>;
  abstract getBytes(ref: BodyRef): Promise<Buffer>;
  abstract erase(key: string): Promise<void>;

  async put(conversationId: string, text: string, patience?: Patience): Promise<BodyRef> {
    // UTF-8 cannot hold half a surrogate pair, but JSON can.
    const isPlain = text.isWellFormed();
    const data = Buffer.from(isPlain ? text : JSON.stringify(text));
    return {
      ...(await this.putBytes(conversationId, data, patience)),
      ...(!isPlain && { encoding: 'json' }),
    };
  }

  /** The fields that carry a tool's output in an event. */
  async putOutput(conversationId: string, text: string, patience?: Patience) {
    const output = firstBytes(text, LIMITS.inlineOutputBytes);
    if (output.length === text.length) return { output };
    return { output, output_ref: await this.put(conversationId, text, patience) };
  }

  async get(ref: BodyRef): Promise<string> {
    const text = (await this.getBytes(ref)).toString();
    return ref.encoding === 'json' ? (JSON.parse(text) as string) : text;
  }

  /** Erases what was stored for an event that was then not appended. */
  async eraseUnused({
    output_ref,
    files = [],
  }: {
    output_ref?: BodyRef;
    files?: StoredFile[];
  }): Promise<void> {
    for (const ref of [output_ref, ...files.map((file) => file.ref)]) if (ref) await this.erase(ref.key);
  }
}
