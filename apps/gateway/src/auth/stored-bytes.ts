import { Injectable } from '@nestjs/common';
import { ByteBudget, systemClock } from '@threadlog/log';
import { NatsLog } from '@threadlog/log-nats';
import { GatewaySettings } from '../settings';

/** What a recorded byte counts. One backend records for all its users, and no end user may record. */
export const RECORDED_WEIGHT = 1 / 100;

/** Whatever a request puts in the log is first taken from here. */
@Injectable()
export class StoredBytes extends ByteBudget {
  constructor(log: NatsLog, settings: GatewaySettings) {
    super({ log, clock: systemClock }, settings.personLimits);
  }
}
