/** What the operator has said of tenants. It holds for JWTs and for the users whom a backend names. */
export type Tenancy =
  /** Every end user has a tenant, which a token has in this claim. */
  | { kind: 'required'; claim: string }
  /** No end user has a tenant, and all are colleagues. */
  | { kind: 'single' }
  /** An end user may have a tenant. One who has none has no colleagues. */
  | { kind: 'undeclared'; claim: string };

export const TENANT_SETTING = 'THREADLOG_JWT_TENANT_CLAIM';

export function tenancyOf(claim: string | undefined): Tenancy {
  if (claim === undefined) return { kind: 'undeclared', claim: 'tenant' };
  return claim === 'none' ? { kind: 'single' } : { kind: 'required', claim };
}
