import type { IncomingHttpHeaders } from 'node:http';
import { BadRequestException, ForbiddenException, UnauthorizedException } from '@nestjs/common';
import { attempt } from 'es-toolkit/util';
import { z } from 'zod';
import { describeIssues } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { firstInexactNumber, isObject, parseOutput } from '@threadlog/turn';
import { endUserOf, splitAtCommas } from './end-user';
import type { PartNames } from './end-user';
import { TENANT_SETTING } from './tenancy';
import type { Tenancy } from './tenancy';

const HEADERS = {
  userId: 'Threadlog-User',
  tenant: 'Threadlog-Tenant',
  roles: 'Threadlog-Roles',
  context: 'Threadlog-Context',
};

const FIELDS = { userId: 'as.user', tenant: 'as.tenant', roles: 'as.roles', context: 'as.context' };

/** Strict, since dropping a misspelt `tenant` would make one person of two tenants' users with the same id. */
const namedByApp = z.strictObject({
  user: z.string(),
  tenant: z.string().nullish(),
  roles: z.array(z.string()).nullish(),
  context: z.record(z.string(), z.unknown()).nullish(),
});

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** The customer whom an admin's request names in its headers, or the token's holder if it has none of them. */
export function actingFor(holder: Caller, headers: IncomingHttpHeaders, tenancy: Tenancy): Caller {
  const given = Object.values(HEADERS).find((name) => headers[name.toLowerCase()] !== undefined);
  if (!given) return holder;
  if (!holder.admin) throw new ForbiddenException(`The header ${given} needs an admin's token.`);

  const userId = textOf(headers, HEADERS.userId);
  // A backend that lost its user's id must not go on with the admin's rights.
  if (!userId) throw new BadRequestException(`${HEADERS.userId} must name the user whom the request is for.`);
  const tenant = textOf(headers, HEADERS.tenant);
  const roles = splitAtCommas(textOf(headers, HEADERS.roles));
  const contextJson = textOf(headers, HEADERS.context) || '{}';
  return customer({ userId, tenant, roles, contextJson }, HEADERS, tenancy);
}

/** The customer whom the app that embeds this gateway names in `as`. */
export function actingAs(as: unknown, tenancy: Tenancy): Caller {
  if (as === undefined || as === null) throw new UnauthorizedException('Nobody is signed in.');
  const { data, error } = namedByApp.safeParse(as);
  if (error) throw new BadRequestException(`Correct "as": ${describeIssues(error.issues, 'the whole')}.`);
  const [, contextJson] = attempt(() => JSON.stringify(data.context ?? {}));
  const parts = { userId: data.user, tenant: data.tenant ?? '', roles: data.roles ?? [] };
  return customer({ ...parts, contextJson: contextJson ?? '' }, FIELDS, tenancy);
}

function customer(
  {
    userId,
    tenant,
    roles,
    contextJson,
  }: Record<'userId' | 'tenant' | 'contextJson', string> & { roles: string[] },
  names: PartNames,
  tenancy: Tenancy,
): Caller {
  const described = {
    userId,
    tenant: readTenant(tenant, names.tenant, tenancy),
    roles,
    context: readContext(contextJson, names.context),
  };
  const endUser = endUserOf(described, names, tenancy);
  if ('problem' in endUser) throw new BadRequestException(endUser.problem);
  return endUser;
}

/** Node gives a header's bytes as Latin-1. */
function textOf(headers: IncomingHttpHeaders, name: string): string {
  try {
    return utf8.decode(Buffer.from(String(headers[name.toLowerCase()] ?? ''), 'latin1'));
  } catch {
    throw new BadRequestException(`${name} must be sent as UTF-8.`);
  }
}

function readTenant(tenant: string, name: string, { kind }: Tenancy): string | undefined {
  if (!tenant && kind === 'required')
    throw new BadRequestException(`${name} must name the user's tenant, since ${TENANT_SETTING} is set.`);
  // Dropping it would make one person of two tenants' users with the same id.
  if (tenant && kind === 'single') {
    throw new BadRequestException(
      `${name} names a tenant, but ${TENANT_SETTING}=none declares that there is only one. Drop it or the setting.`,
    );
  }
  return tenant || undefined;
}

function readContext(json: string, name: string): Record<string, unknown> {
  const context = parseOutput(json);
  if (!isObject(context)) throw new BadRequestException(`${name} must be a JSON object.`);
  const number = firstInexactNumber(json);
  if (number === undefined) return context;
  throw new BadRequestException(
    `${name} has the number ${number}, which cannot reach a tool exactly. Quote it as a string.`,
  );
}
