import { compact } from 'es-toolkit/array';
import { canHaveColleagues } from '@threadlog/events';
import type { Caller, Person } from '@threadlog/events';

// `conversation_heads` says in which tenant a conversation is, and whether it is hidden.

/** A condition on the rows `r`, with its named parameters. */
export type Condition = [sql: string, parameters: Record<string, unknown>];

const headHas = (column: string, condition: string) =>
  `EXISTS (SELECT FROM conversation_heads own WHERE own.conversation_id = r.${column} AND ${condition})`;

/** As `IS NOT DISTINCT FROM`, which no index can serve. */
export const tenantIs = (column: string, parameter: string) =>
  `(${column} = ${parameter} OR (${column} IS NULL AND ${parameter} IS NULL))`;

/**
 * SQL for the heads of one user id that are in one tenant. Many tenants may have a user "1", so there the planner may
 * begin with the person's heads. For a user with no tenant, who may be a program with very many rows, it may not.
 */
export function isHeadOf(head: string, user: string, tenant: string): string {
  return `CASE WHEN ${tenant} IS NULL THEN ${head}.tenant IS NULL
    ELSE ${head}.tenant = ${tenant} AND ${head}.user_id = ${user} END`;
}

/** As `belongsTo`. */
export function ownedBy({ userId, tenant }: Person, column = 'conversation_id'): Condition {
  const isOwn = headHas(
    column,
    `${isHeadOf('own', ':ownUser', 'CAST(:ownTenant AS text)')} AND NOT own.hidden`,
  );
  return [`(r.user_id = :ownUser AND ${isOwn})`, { ownUser: userId, ownTenant: tenant ?? null }];
}

/** The open gates that are the caller's own, or that one of their roles lets them decide. As `mayDecide`. */
export function ownedOrDecidedBy(caller: Caller): Condition {
  const [isOwn, parameters] = ownedBy(caller);
  const roles = canHaveColleagues(caller) ? (caller.endUser?.roles ?? []) : [];
  const openInTenant = `SELECT id FROM gates r WHERE resolution IS NULL AND ${tenantIs('r.tenant', ':ownTenant')}`;
  const isDecidable = 'approvers IS NOT NULL AND approvers && CAST(:roles AS text[]) AND user_id <> :ownUser';
  const wanted = roles.length > 0 ? [isOwn, isDecidable] : [isOwn];
  // The ids are gathered first, or the planner would go through everyone's open gates in the order of the list.
  const ids = wanted.map((condition) => `${openInTenant} AND ${condition}`).join(' UNION ALL ');
  return [`r.id = ANY(ARRAY(${ids}))`, { ...parameters, roles }];
}

export function inTenant(tenant: string): Condition {
  return [headHas('conversation_id', 'own.tenant = :tenant'), { tenant }];
}

export function allOf(...conditions: (Condition | false | undefined)[]): Condition | undefined {
  const given = compact(conditions);
  if (given.length === 0) return undefined;
  const parameters = given.reduce((all, [, more]) => ({ ...all, ...more }), {});
  return [given.map(([sql]) => `(${sql})`).join(' AND '), parameters];
}
