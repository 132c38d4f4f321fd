import type { IncomingHttpHeaders } from 'node:http';
import { BadRequestException, ForbiddenException } from '@nestjs/common';
import type { Caller } from '@threadlog/events';
import { firstInexactNumber, isObject, parseOutput } from '@threadlog/turn';
import { endUserOf, splitAtCommas } from './end-user';
import { TENANT_SETTING } from './tenancy';
import type { Tenancy } from './tenancy';

const HEADERS = {
  userId: 'Threadlog-User',
  tenant: 'Threadlog-Tenant',
  roles: 'Threadlog-Roles',
  context: 'Threadlog-Context',
};

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** The customer whom an admin's request names in its headers, or the token's holder if it has none of them. */
export function actingFor(holder: Caller, headers: IncomingHttpHeaders, tenancy: Tenancy): Caller {
  const given = Object.values(HEADERS).find((name) => headers[name.toLowerCase()] !== undefined);
  if (!given) return holder;
  if (!holder.admin) throw new ForbiddenException(`The header ${given} needs an admin's token.`);

  const userId = textOf(headers, HEADERS.userId);
  // A backend that lost its user's id must not go on with the admin's rights.
  if (!userId) throw new BadRequestException(`${HEADERS.userId} must name the user whom the request is for.`);
  const tenant = readTenant(textOf(headers, HEADERS.tenant), tenancy);
  const roles = splitAtCommas(textOf(headers, HEADERS.roles));
  const context = readContext(textOf(headers, HEADERS.context) || '{}');
  const endUser = endUserOf({ userId, tenant, roles, context }, HEADERS, tenancy);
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

function readTenant(tenant: string, { kind }: Tenancy): string | undefined {
  if (!tenant && kind === 'required')
    throw new BadRequestException(
      `${HEADERS.tenant} must name the user's tenant, since ${TENANT_SETTING} is set.`,
    );
  // Dropping it would make one person of two tenants' users with the same id.
  if (tenant && kind === 'single') {
    throw new BadRequestException(
      `${HEADERS.tenant} names a tenant, but ${TENANT_SETTING}=none declares that there is only one. Drop the header or the setting.`,
    );
  }
  return tenant || undefined;
}

function readContext(json: string): Record<string, unknown> {
  const context = parseOutput(json);
  if (!isObject(context)) throw new BadRequestException(`${HEADERS.context} must be a JSON object.`);
  const number = firstInexactNumber(json);
  if (number === undefined) return context;
  throw new BadRequestException(
    `${HEADERS.context} has the number ${number}, which cannot reach a tool exactly. Quote it as a string.`,
  );
}
