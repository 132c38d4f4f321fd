import { hash } from 'node:crypto';
import { deriveId, firstBytes, LIMITS } from '@threadlog/events';
import type { BodyRef, StoredFile } from '@threadlog/events';
import type { Patience } from './retry';

/** A body whose key follows from its bytes, so that its reference is known before anything is stored. */
export interface NamedBody {
  conversationId: string;
  ref: BodyRef;
  data: Buffer;
}

export const keyOfBody = (conversationId: string, sha256: string) =>
  `${conversationId}/${deriveId('body', sha256)}`;

export function namedBody(conversationId: string, data: Buffer): NamedBody {
  const sha256 = hash('sha256', data);
  return {
    conversationId,
    data,
    ref: { key: keyOfBody(conversationId, sha256), bytes: data.length, sha256 },
  };
}

/** The fields that carry an output in an event, and the body that they refer to if it is long. */
export function namedOutput(conversationId: string, text: string) {
  const output = firstBytes(text, LIMITS.inlineOutputBytes);
  if (output.length === text.length) return { fields: { output } };
  const { data, ...encoding } = encoded(text);
  const body = namedBody(conversationId, data);
  return { fields: { output, output_ref: { ...body.ref, ...encoding } }, body };
}

/** UTF-8 cannot hold half a surrogate pair, but JSON can. */
function encoded(text: string): { data: Buffer } & Pick<BodyRef, 'encoding'> {
  if (text.isWellFormed()) return { data: Buffer.from(text) };
  return { data: Buffer.from(JSON.stringify(text)), encoding: 'json' };
}

/** How texts and outputs become bodies, wherever their bytes are kept. */
export abstract class BodyStore {
  /** Under a new key, which the caller may erase again. */
  abstract putBytes(conversationId: string, data: Buffer, patience?: Patience): Promise<BodyRef>;
  /** Stores each byte once, however many callers repeat it or race. False if another had stored the body. */
  abstract putOnce(body: NamedBody, patience?: Patience): Promise<boolean>;
  abstract getBytes(ref: BodyRef): Promise<Buffer>;
  /** Whatever refers to it. */
  abstract remove(key: string): Promise<void>;

  /** As a named body. */
  async put(conversationId: string, text: string, patience?: Patience): Promise<BodyRef> {
    const { data, ...encoding } = encoded(text);
    const body = namedBody(conversationId, data);
    await this.putOnce(body, patience);
    return { ...body.ref, ...encoding };
  }

  /** The fields that carry a tool's output in an event. A long one is stored under a new key. */
  async putOutput(conversationId: string, text: string, patience?: Patience) {
    const output = firstBytes(text, LIMITS.inlineOutputBytes);
    if (output.length === text.length) return { output };
    const { data, ...encoding } = encoded(text);
    const output_ref: BodyRef = { ...(await this.putBytes(conversationId, data, patience)), ...encoding };
    return { output, output_ref };
  }

  async get(ref: BodyRef): Promise<string> {
    const text = (await this.getBytes(ref)).toString();
    return ref.encoding === 'json' ? (JSON.parse(text) as string) : text;
  }

  /** Erases what `putOutput` and `putBytes` stored for an event that was then not appended. */
  async eraseUnused({
    output_ref,
    files = [],
  }: {
    output_ref?: BodyRef;
    files?: StoredFile[];
  }): Promise<void> {
    for (const ref of [output_ref, ...files.map((file) => file.ref)]) if (ref) await this.remove(ref.key);
  }
}
