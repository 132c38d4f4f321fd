import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { RequestRates, systemClock } from '@threadlog/log';
import { NatsLog } from '@threadlog/log-nats';
import type { Person } from '@threadlog/events';
import type { Rate } from '@threadlog/log';
import { GatewaySettings } from '../settings';

@Injectable()
export class RateLimit extends RequestRates {
  constructor(log: NatsLog, settings: GatewaySettings) {
    super({ bus: log.bus, clock: systemClock }, settings.THREADLOG_RATE_LIMIT);
    this.hear();
  }

  override take(person: Person, rate: Rate, id: string = randomUUID()): void {
    super.take(person, rate, id);
  }
}
