import { setTimeout as sleep } from 'node:timers/promises';
import { Option } from 'commander';
import type { Command } from 'commander';
import { isLogOutage } from '@threadlog/log-nats';
import type { LogEntry } from '@threadlog/log';
import type { NatsLog } from '@threadlog/log-nats';
import { EVENT_TYPES } from '@threadlog/events';
import type { Envelope } from '@threadlog/events';
import { LOG_START, sequenceOf } from '@threadlog/log';
import { uuid } from '../arguments';
import { withLog } from '../connections';
import { format, print, say } from '../output';

interface EventFlags {
  conversation?: string;
  type?: string;
  follow?: boolean;
}

export function addCommands(program: Command): void {
  program
    .command('events')
    .option('--conversation <id>', 'only this conversation', uuid)
    .addOption(new Option('--type <type>', 'only this type').choices(EVENT_TYPES))
    .option('--follow', 'go on printing new events')
    .action((flags: EventFlags) =>
      withLog(async (log) => {
        const asList = format.isJson && !flags.follow;
        let separator = '';
        if (asList) await print('[');
        for await (const event of events(log, flags)) {
          await print(separator + JSON.stringify(event));
          if (asList) separator = ',';
        }
        if (asList) await print(']');
      }),
    );
}

async function* events(log: NatsLog, flags: EventFlags): AsyncGenerator<Envelope> {
  const read = flags.follow ? forever : untilNow;
  for await (const entry of read(log, flags.conversation)) {
    if (!('event' in entry)) say(`Skipped event ${sequenceOf(entry.cursor)}: ${entry.problem}.`);
    else if (flags.type === undefined || entry.event.type === flags.type) yield entry.event;
  }
}

async function* untilNow(log: NatsLog, conversationId?: string): AsyncGenerator<LogEntry> {
  const end = conversationId ? (await log.lastEntry(conversationId))?.cursor : (await log.info()).end;
  if (end === undefined) throw new Error(`The log has no conversation ${conversationId}.`);
  yield* log.between(LOG_START, end, conversationId);
}

async function* forever(log: NatsLog, conversationId?: string): AsyncGenerator<LogEntry> {
  for (let after = LOG_START; ; await sleep(500)) {
    try {
      for await (const batch of log.follow({ after, conversationId })) {
        yield* batch;
        after = batch.at(-1)?.cursor ?? after;
      }
    } catch (error) {
      if (!isLogOutage(error)) throw error;
    }
  }
}
