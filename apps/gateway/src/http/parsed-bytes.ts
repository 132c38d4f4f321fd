import { LRUCache } from 'lru-cache';
import { NO_BYTES_USED, refusalOfBytes, withBytes } from '@threadlog/log';
import type { Allowance, ByteUsage } from '@threadlog/log';

/** Bounds what a gateway parses for each sender. Nobody else is answered meanwhile, even if nothing is then stored. */
export class ParsedBytes {
  private readonly allowances: Allowance[];
  private readonly bySender = new LRUCache<string, ByteUsage>({ maxSize: 100_000, sizeCalculation: () => 1 });

  constructor(bytes: number) {
    const setting = 'THREADLOG_USER_BODY_BYTES_PER_MINUTE';
    this.allowances = bytes > 0 ? [{ bytes, verb: 'sent', per: 'a minute', setting }] : [];
  }

  /** Throws the refusal if so many more do not fit. */
  check(sender: string, bytes: number): void {
    const refusal = refusalOfBytes(this.usageOf(sender), bytes, this.allowances, performance.now());
    if (refusal) throw refusal;
  }

  add(sender: string, bytes: number): void {
    this.bySender.set(sender, withBytes(this.usageOf(sender), bytes, this.allowances, performance.now()));
  }

  private usageOf(sender: string): ByteUsage {
    return this.bySender.get(sender) ?? NO_BYTES_USED;
  }
}
