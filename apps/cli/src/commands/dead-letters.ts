import type { Command } from 'commander';
import { listDeadLetters, listSubscribers, removeSubscriber, requestRetry } from '@threadlog/log-nats';
import type { DeadLetter } from '@threadlog/log-nats';
import { positiveInteger } from '../arguments';
import { withLog } from '../connections';
import { printResult } from '../output';
import { subscriberName } from '../subscriber-name';

function renderLetter(letter: DeadLetter): string {
  const { subscriber, sequence, type, conversation_id, reason, attempts, failed_at } = letter;
  const why = reason === 'unreadable' ? 'unreadable' : `${attempts} failed attempts`;
  return [subscriber, sequence, type ?? '?', conversation_id, failed_at, why].join('  ');
}

export function addCommands(program: Command): void {
  const deadLetters = program.command('dead-letters').description('events that a subscriber gave up on');
  deadLetters
    .command('list')
    .description('list them, in the order of the log')
    .argument('[subscriber]', "only this subscriber's", subscriberName)
    .action(async (name: string | undefined) => {
      const items = await withLog((log) => listDeadLetters(log, name));
      await printResult({ items }, () => items.map(renderLetter).join('\n') || 'No dead letters.');
    });
  deadLetters
    .command('retry')
    .description('have a subscriber handle its dead letters again')
    .argument('<subscriber>', 'its name', subscriberName)
    .argument('[sequence]', 'only this event', positiveInteger)
    .action(async (name: string, sequence: number | undefined) => {
      const requested = await withLog(async (log) => {
        const all = await listDeadLetters(log, name);
        const chosen = all.filter((letter) => sequence === undefined || letter.sequence === sequence);
        for (const letter of chosen) await requestRetry(log, letter);
        return chosen.map((letter) => letter.sequence);
      });
      if (requested.length === 0) {
        const what = sequence === undefined ? 'dead letters' : `dead letter ${sequence}`;
        throw new Error(`Subscriber ${name} has no ${what}. See \`threadlog dead-letters list\`.`);
      }
      const text = `Asked ${name} to retry ${requested.length}. Each leaves the list once it has been handled.`;
      await printResult({ requested }, () => text);
    });

  addSubscribers(program);
}

function addSubscribers(program: Command): void {
  const subscribers = program.command('subscribers').description("subscribers' stored positions");
  subscribers
    .command('list')
    .description('show how far behind each one is')
    .action(async () => {
      const items = await withLog(listSubscribers);
      const lines = items.map(
        (item) => `${item.name}  ${item.pending} pending  ${item.dead_letters} dead letters`,
      );
      await printResult({ items }, () => lines.join('\n') || 'No subscribers.');
    });
  subscribers
    .command('remove')
    .description("forget a stopped subscriber's position and dead letters")
    .argument('<subscriber>', 'its name', subscriberName)
    .action(async (name: string) => {
      if (!(await withLog((log) => removeSubscriber(log, name)))) {
        throw new Error(`There is no subscriber ${name}. See \`threadlog subscribers list\`.`);
      }
      await printResult({ removed: name }, () => `Removed ${name}.`);
    });
}
