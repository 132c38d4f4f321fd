import type { Identity } from '@threadlog/sdk';
import type { AgentOptions } from './schema';

/** Whether an end user may talk to an agent. It throws if the config's function does. */
export async function isOpenTo(
  identity: Identity,
  name: string,
  access: AgentOptions['access'],
): Promise<boolean> {
  if (access === undefined) return name === 'default';
  if (typeof access !== 'function') return identity.roles.some((role) => access.includes(role));
  return Boolean(await access(identity));
}
