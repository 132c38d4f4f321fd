import type { Command } from 'commander';
import { Tokens } from '@threadlog/service';
import type { TokenInfo } from '@threadlog/service';
import { userId } from '../arguments';
import { withLog } from '../connections';
import { printResult, say } from '../output';

export function addCommands(program: Command): void {
  const token = program.command('token').description("manage users' tokens");
  const withTokens = <T>(work: (tokens: Tokens) => Promise<T>) => withLog((log) => work(new Tokens(log)));

  token
    .command('create')
    .description('make a token, and print it this once')
    .argument('<user>', 'whose it is', userId)
    .option('--admin', "let it see and act on every user's conversations")
    .action(async (user: string, { admin = false }: { admin?: boolean }) => {
      const created = await withTokens((tokens) => tokens.create(user, admin));
      say(`Created token ${created.id}. It cannot be shown again.`);
      await printResult(created, () => created.token);
    });

  token
    .command('list')
    .description('list the tokens, without their secrets')
    .action(async () => {
      const items = await withTokens((tokens) => tokens.list());
      await printResult({ items, next_cursor: null }, () => items.map(render).join('\n') || 'No tokens.');
    });

  token
    .command('revoke')
    .description('end a token, and close its streams')
    .argument('<id>', 'as `token list` shows it')
    .action(async (id: string) => {
      if (!(await withTokens((tokens) => tokens.revoke(id)))) {
        throw new Error('No token has this id. `threadlog token list` shows them.');
      }
      await printResult({ id, revoked: true }, () => 'Token revoked.');
    });
}

function render({ id, created_at, admin, user_id }: TokenInfo): string {
  return `${id}  ${created_at}  ${admin ? 'admin' : 'user '}  ${user_id}`;
}
