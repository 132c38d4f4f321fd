import type { Envelope } from './envelope';

/** The same user id in another tenant, or in none, is another person. */
export interface Person {
  userId: string;
  tenant?: string;
}

/** What a customer's sign-in, or a trusted backend, says of them. */
export interface Claims {
  roles: string[];
  context: Record<string, unknown>;
}

/** Who asks. An admin may act on any user's conversation. */
export interface Caller extends Person {
  admin: boolean;
  /** Set for an end user, and absent for the holder of one of Threadlog's own tokens. */
  endUser?: Claims;
  /** The operator has declared that people with no tenant are all of one. */
  singleTenant?: boolean;
}

/** Whose conversation it is. Every event repeats this, so that the last one alone says who may see it. */
export interface Owner extends Person {
  /** The owner has deleted it from their view. */
  hidden?: boolean;
}

export const ADMIN_USER = 'admin';

export const ownerOf = ({ userid, tenant, hidden }: Envelope): Owner => ({ userId: userid, tenant, hidden });

export const personOf = ({ userId, tenant }: Person): Person => ({ userId, tenant });

/** One text for a person, for keys and derived ids. Without a tenant it is the user id, which stored ids depend on. */
export const personKey = ({ userId, tenant }: Person) =>
  tenant === undefined ? userId : `${userId}\0${tenant}`;

export const isSamePerson = (a: Person, b: Person) => a.userId === b.userId && a.tenant === b.tenant;

export const NAME_RULE = '1 to 256 characters, and no control characters';

/** For user ids, tenants and roles. PostgreSQL would store some control characters alike, and so mix two people up. */
export const isUsableName = (text: string) => /^[^\p{Cc}\p{Cs}]{1,256}$/u.test(text) && text.trim() !== '';

/** Whether the conversation is among the person's own. */
export const belongsTo = (owner: Owner, person: Person) => isSamePerson(owner, person) && !owner.hidden;

export const maySee = (caller: Caller, owner: Owner) => caller.admin || belongsTo(owner, caller);

export const hasAnyRole = ({ endUser }: Caller, roles: readonly string[]) =>
  endUser?.roles.some((role) => roles.includes(role)) ?? false;

/** Two people with no tenant may be of two companies, whose tokens name theirs in a claim that nobody reads. */
export const canHaveColleagues = ({ tenant, singleTenant }: Caller) =>
  tenant !== undefined || singleTenant === true;

/** Whether the caller could be an approver of some gate of this owner's. */
export function isColleague(caller: Caller, owner: Person): boolean {
  const sharesTenant = canHaveColleagues(caller) && caller.tenant === owner.tenant;
  return sharesTenant && !isSamePerson(caller, owner) && Boolean(caller.endUser?.roles.length);
}

/** Who may assign a conversation, and reply in it. `operators` are the config's roles. */
export function mayOperate(caller: Caller, owner: Owner, operators: readonly string[] = []): boolean {
  return caller.admin || (!owner.hidden && isColleague(caller, owner) && hasAnyRole(caller, operators));
}

/** Who may answer a gate. One that names approvers is never its owner's to answer, even if the owner is an admin. */
export function mayDecide(caller: Caller, owner: Owner, approvers: readonly string[] | undefined): boolean {
  if (!approvers) return maySee(caller, owner);
  if (isSamePerson(caller, owner)) return false;
  return caller.admin || (isColleague(caller, owner) && hasAnyRole(caller, approvers));
}
