import { isRoot, run } from './support';

export interface Account {
  uid: number;
  gid: number;
}

async function lookUp(user: string): Promise<Account> {
  const id = async (flag: string) => Number((await run('id', [flag, user])).stdout);
  return { uid: await id('-u'), gid: await id('-g') };
}

/** PostgreSQL refuses to run as root. Any other user runs it as themselves. */
export async function postgresAccount(): Promise<Account | undefined> {
  if (!isRoot()) return undefined;
  return lookUp('postgres')
    .catch(() => lookUp('nobody'))
    .catch((cause: unknown) => {
      throw new Error(
        'PostgreSQL will not run as root, and there is no user "postgres" or "nobody". Run as an ordinary user.',
        { cause },
      );
    });
}
