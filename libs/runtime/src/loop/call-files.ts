// The files that a tool is given, and those that it gives.
import { Mutex } from 'async-mutex';
import { deriveId, filePath } from '@threadlog/events';
import type { Draft, StoredFile } from '@threadlog/events';
import { UNTIL_CLOSED } from '@threadlog/log';
import type { Log } from '@threadlog/log';
import type { Attachment, MessageFile } from '@threadlog/sdk';
import { isStillOpen } from '../core/actions';
import { callFields } from '../core/drafts';
import type { Thread } from '../core/state';
import { checkedAttachment, excessOf } from '../tools/attachment';
import type { CheckedAttachment } from '../tools/attachment';
import type { EntryParts } from '../tools/durable-entry';
import type { LimitWaiter } from './limit-waiter';

export function messageFiles({ message, runs: [own] }: Thread, bodies: Log['bodies']): MessageFile[] {
  const files = [message, ...own.steers].flatMap((holder) => holder?.files ?? []);
  return files.map(({ filename, media_type, charset, ref }) => {
    const read = () => bodies.getBytes(ref);
    const text = async () => new TextDecoder(charset).decode(await read());
    return { filename, mediaType: media_type, bytes: ref.bytes, read, text };
  });
}

/** A file is known by its step, its name and its place among those of that name, since its bytes may differ on each entry. */
interface Place {
  step?: string;
  index: number;
}

/** Those of one entry into a tool. */
export class Attachments {
  private readonly counts = new Map<string, number>();
  private readonly inTurn = new Mutex();

  constructor(
    private readonly call: Pick<EntryParts, 'entry' | 'state' | 'commit'>,
    private readonly bodies: Log['bodies'],
    private readonly limits: LimitWaiter,
  ) {}

  async attach(given: Attachment | Blob, step?: string): Promise<{ id: string; url: string }> {
    const checked = checkedAttachment(given);
    const key = JSON.stringify([step, checked.filename]);
    const index = this.counts.get(key) ?? 0;
    this.counts.set(key, index + 1);
    const { id } = await this.inTurn.runExclusive(() => this.store(checked, { step, index }));
    return { id, url: filePath(this.call.state().id, id) };
  }

  /** For a tool that has not awaited its last `attach`. */
  allStored(): Promise<void> {
    return this.inTurn.waitForUnlock();
  }

  private async store(attachment: CheckedAttachment, { step, index }: Place): Promise<StoredFile> {
    const { filename, media_type, charset } = attachment;
    const { started, turnId: turnid } = this.call.entry;
    const attached = (state = this.call.state()) =>
      state.thread?.actions.get(started.call.call_id)?.attachments ?? [];
    const stored = (state = this.call.state()) =>
      attached(state).filter((other) => other.step === step && other.file.filename === filename)[index]?.file;
    const earlier = stored();
    if (earlier) return earlier;
    const excess = excessOf(
      attached().map(({ file }) => file.ref.bytes),
      attachment.bytes,
    );
    if (excess) throw new RangeError(excess);
    if (!isStillOpen(this.call.state(), started)) throw callHasEnded();

    const bytes = await attachment.read();
    const ref = await this.limits.retry(() =>
      this.bodies.putBytes(this.call.state().id, bytes, UNTIL_CLOSED),
    );
    const file = { id: deriveId(ref.key), filename, media_type, charset, ref };
    const draft: Draft = { type: 'FileAttached', turnid, data: { ...callFields(started), step, file } };
    if (
      await this.call.commit((state) => (isStillOpen(state, started) && !stored(state) ? draft : undefined))
    )
      return file;
    // Nothing refers to the body, and the conversation may have been erased meanwhile.
    await this.bodies.remove(ref.key);
    return stored() ?? Promise.reject(callHasEnded());
  }
}

const callHasEnded = () => new Error('The call has ended, so the file was not attached.');
