import { InvalidArgumentError } from 'commander';
import type { Command } from 'commander';
import { Tokens } from '@threadlog/service';
import type { TokenInfo } from '@threadlog/service';
import { withLog } from '../connections';
import { printResult, say } from '../output';

export function addTokens(program: Command): void {
  const token = program.command('token').description("manage users' tokens");
  const withTokens = <T>(work: (tokens: Tokens) => Promise<T>) => withLog((log) => work(new Tokens(log)));

  token
    .command('create')
    .description('make a token, and print it this once')
    .argument('<user>', 'whose it is', userName)
    .option('--admin', "let it see and act on every user's conversations")
    .action(async (user: string, { admin = false }: { admin?: boolean }, command: Command) => {
      const created = await withTokens((tokens) => tokens.create(user, admin));
      say(`Created token ${created.id}. It cannot be shown again.`);
      await printResult(command, created, () => created.token);
    });

  token
    .command('list')
    .description('list the tokens, without their secrets')
    .action(async (_flags, command: Command) => {
      const items = await withTokens((tokens) => tokens.list());
      await printResult(
        command,
        { items, next_cursor: null },
        () => items.map(render).join('\n') || 'No tokens.',
      );
    });

  token
    .command('revoke')
    .description('end a token, and close its streams')
    .argument('<id>', 'as `token list` shows it')
    .action(async (id: string, _flags, command: Command) => {
      if (!(await withTokens((tokens) => tokens.revoke(id)))) {
        throw new Error('No token has this id. `threadlog token list` shows them.');
      }
      await printResult(command, { id, revoked: true }, () => 'Token revoked.');
    });
}

function userName(text: string): string {
  if (/^[^\p{Cc}\p{Cs}]{1,256}$/u.test(text) && text.trim() !== '') return text;
  throw new InvalidArgumentError('It must have 1 to 256 characters, and no control characters.');
}

function render({ id, created_at, admin, user_id }: TokenInfo): string {
  return `${id}  ${created_at}  ${admin ? 'admin' : 'user '}  ${user_id}`;
}
