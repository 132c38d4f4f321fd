import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';

/** New at each start: an engine that restarts has lost whatever the last one had under way. */
@Injectable()
export class Identity {
  readonly engineId = randomUUID();
}
