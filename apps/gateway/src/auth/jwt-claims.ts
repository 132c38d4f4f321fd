import type { Caller } from '@threadlog/events';
import { firstInexactNumber } from '@threadlog/turn';
import { asId, asRoles, asTenants, claimAt } from './claim-values';
import { endUserOf } from './end-user';
import type { ClaimNames } from './jwt-settings';
import { TENANT_SETTING } from './tenancy';
import type { Tenancy } from './tenancy';

type Payload = Record<string, unknown>;

/** The end user that a verified token describes, or what is wrong with its claims. */
export function readClaims(
  payload: Payload,
  names: ClaimNames,
  tenancy: Tenancy,
): Caller | { problem: string } {
  const labels = {
    userId: 'Its "sub"',
    tenant: 'Its tenant',
    roles: `Its "${names.roles}"`,
    context: 'its context claims',
  };
  const userId = asId(payload.sub);
  if (userId === undefined) return { problem: `${labels.userId} must name the user.` };

  const membership = readTenant(payload, tenancy);
  if ('problem' in membership) return membership;
  const { tenant } = membership;

  const roles = asRoles(claimAt(payload, names.roles), names.roles, tenant);
  if (!roles)
    return { problem: `${labels.roles} must be a list of strings, or an object with roles as its keys.` };

  const named = names.context.map((name) => [name, claimAt(payload, name)] as const);
  const context = Object.fromEntries(named.filter(([, value]) => value !== undefined));
  const endUser = endUserOf({ userId, tenant, roles, context }, labels, tenancy);
  // A rounded account number is someone else's.
  if ('problem' in endUser || firstInexactNumber(JSON.stringify(context), true) === undefined) return endUser;
  return { problem: 'A context claim has a number that cannot reach a tool exactly. Issue it as a string.' };
}

function readTenant(payload: Payload, tenancy: Tenancy): { tenant?: string } | { problem: string } {
  if (tenancy.kind === 'single') return {};
  const label = `Its "${tenancy.claim}"`;
  const tenants = asTenants(claimAt(payload, tenancy.claim));
  if (!tenants) {
    const remedy = `If the tenant is a field of it, set ${TENANT_SETTING} to that field's path.`;
    return {
      problem: `${label} must be a string, a list, or an object with the tenant as its key. ${remedy}`,
    };
  }
  if (tenants.length > 1)
    return { problem: `${label} names several tenants. Sign in to one, so that the token names only that.` };
  if (tenants.length === 0 && tenancy.kind === 'required')
    return {
      problem: `${label} is missing or empty, and ${TENANT_SETTING} requires it. Sign in to a tenant.`,
    };
  return { tenant: tenants[0] };
}
