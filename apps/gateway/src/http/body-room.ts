import { HttpException, HttpStatus, ServiceUnavailableException } from '@nestjs/common';
import type { GatewaySettings } from '../settings';

/** A body up to this size is let in when the room is full, so that uploads cannot hold up an approval or a stop. */
export const SMALL_BYTES = 64 * 1024;

/** One request's part of the room. */
export interface Share {
  /** Makes the share larger, or throws the refusal. */
  take(bytes: number): void;
  /** Safe to repeat. */
  release(): void;
}

/** Bounds the bytes of the request bodies that a gateway holds, in all and for each sender. */
export class BodyRoom {
  private total = 0;
  private readonly bySender = new Map<string, number>();

  constructor(private readonly settings: GatewaySettings) {}

  shareFor(sender: string): Share {
    let held = 0;
    let isReleased = false;
    return {
      take: (bytes) => {
        // A chunk may still be on its way through when its request has been refused.
        if (isReleased) return;
        this.checkRoom(sender, bytes, held + bytes <= SMALL_BYTES);
        this.count(sender, bytes);
        held += bytes;
      },
      release: () => {
        if (!isReleased) this.count(sender, -held);
        isReleased = true;
      },
    };
  }

  private checkRoom(sender: string, bytes: number, isSmall: boolean): void {
    const { THREADLOG_USER_BODY_BYTES: perSender, THREADLOG_BODY_BYTES: inAll } = this.settings;
    if (this.heldBy(sender) + bytes > perSender) {
      throw new HttpException(
        `Your requests under way would have over ${perSender} bytes of bodies (THREADLOG_USER_BODY_BYTES). Try again when one is answered.`,
        HttpStatus.TOO_MANY_REQUESTS,
      );
    }
    if (!isSmall && this.total + bytes > inAll)
      throw new ServiceUnavailableException(
        `This gateway has no room for the body within its ${inAll} bytes (THREADLOG_BODY_BYTES). Try again.`,
      );
  }

  private heldBy(sender: string): number {
    return this.bySender.get(sender) ?? 0;
  }

  private count(sender: string, bytes: number): void {
    this.total += bytes;
    const held = this.heldBy(sender) + bytes;
    if (held > 0) this.bySender.set(sender, held);
    else this.bySender.delete(sender);
  }
}
