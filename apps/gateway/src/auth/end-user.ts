import { ADMIN_USER, isUsableName, LIMITS, NAME_RULE } from '@threadlog/events';
import type { Caller, Claims, Person } from '@threadlog/events';
import { isTooDeep, JSON_LIMITS } from '@threadlog/turn';
import type { Tenancy } from './tenancy';

export type Described = Person & Claims;

/** What each part is called where it came from, for messages. */
export type PartNames = Record<keyof Described, string>;

/** The end user that a token or a backend describes, or what is wrong with the description. */
export function endUserOf(
  described: Described,
  names: PartNames,
  tenancy: Tenancy,
): Caller | { problem: string } {
  const problem = problemWith(described, names);
  if (problem) return { problem };
  const { userId, tenant, roles, context } = described;
  return {
    userId,
    tenant,
    admin: false,
    endUser: { roles, context },
    singleTenant: tenancy.kind === 'single',
  };
}

function problemWith({ userId, tenant, roles, context }: Described, names: PartNames): string | undefined {
  if (!isUsableName(userId)) return `${names.userId} must have ${NAME_RULE}.`;
  if (userId === ADMIN_USER) return `${names.userId} must not be "${ADMIN_USER}", which is the operator's.`;
  if (tenant !== undefined && !isUsableName(tenant)) return `${names.tenant} must have ${NAME_RULE}.`;
  if (!roles.every(isUsableName)) return `Each role in ${names.roles} must have ${NAME_RULE}.`;
  if (isTooDeep(context)) return `${names.context} must not nest deeper than ${JSON_LIMITS.depth} levels.`;
  if (Buffer.byteLength(JSON.stringify({ roles, context })) > LIMITS.claimsBytes)
    return `${names.roles} and ${names.context} are together over the limit of 8 KiB (${LIMITS.claimsBytes} bytes).`;
  return undefined;
}

export const splitAtCommas = (list = '') =>
  list
    .split(',')
    .map((item) => item.trim())
    .filter((item) => item !== '');
