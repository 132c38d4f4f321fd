import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { systemClock } from '@threadlog/log';
import { NatsLog } from '@threadlog/log-nats';
import type { Person } from '@threadlog/events';
import { RequestRates } from '@threadlog/runtime/missions';
import type { Rate } from '@threadlog/runtime/missions';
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
