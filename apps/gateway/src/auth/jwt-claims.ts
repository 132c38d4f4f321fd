import type { Caller } from '@threadlog/events';
import { firstInexactNumber } from '@threadlog/exact-numbers';
import { isObject } from '@threadlog/turn';
import { endUserOf, splitAtCommas } from './end-user';
import type { ClaimNames } from './jwt-settings';

type Payload = Record<string, unknown>;

/** OAuth separates these with spaces. In any other claim a space is part of a role's name. */
const SCOPE_CLAIMS = ['scope', 'scp'];

/** The end user that a verified token describes, or what is wrong with its claims. */
export function readClaims(payload: Payload, names: ClaimNames): Caller | { problem: string } {
  const labels = {
    userId: 'Its "sub"',
    tenant: `Its "${names.tenant}"`,
    roles: `Its "${names.roles}"`,
    context: 'its context claims',
  };
  const userId = asId(payload.sub);
  if (userId === undefined) return { problem: `${labels.userId} must name the user.` };

  const givenTenant = claim(payload, names.tenant) ?? '';
  const tenant = asId(givenTenant);
  if (tenant === undefined) return { problem: `${labels.tenant} must be a string.` };

  const roles = asRoles(claim(payload, names.roles) ?? [], names.roles);
  if (!roles) return { problem: `${labels.roles} must be a list of strings.` };

  const named = names.context.map((name) => [name, claim(payload, name)] as const);
  const context = Object.fromEntries(named.filter(([, value]) => value !== undefined));
  const endUser = endUserOf({ userId, tenant: tenant || undefined, roles, context }, labels);
  // A rounded account number is someone else's.
  if ('problem' in endUser || firstInexactNumber(JSON.stringify(context), true) === undefined) return endUser;
  return { problem: 'A context claim has a number that cannot reach a tool exactly. Issue it as a string.' };
}

/** A name may have dots of its own, as a URL does, or be a path such as `realm_access.roles`. */
function claim(payload: Payload, name: string): unknown {
  const own = (value: unknown, key: string) =>
    isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  return own(payload, name) ?? name.split('.').reduce(own, payload);
}

/** Some providers give a database's number. */
function asId(value: unknown): string | undefined {
  if (Number.isSafeInteger(value)) return String(value);
  return typeof value === 'string' ? value : undefined;
}

function asRoles(value: unknown, claimName: string): string[] | undefined {
  if (typeof value === 'string')
    return splitAtCommas(SCOPE_CLAIMS.includes(claimName) ? value.replaceAll(' ', ',') : value);
  return Array.isArray(value) && value.every((role) => typeof role === 'string') ? value : undefined;
}
