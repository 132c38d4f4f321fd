import { Inject, Injectable, NotFoundException } from '@nestjs/common';
import { canHaveColleagues } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { LOGGER } from '@threadlog/service/host';
import { sparingWarnings } from '@threadlog/log';
import type { Logger } from '@threadlog/service';
import { TENANT_SETTING } from '../auth/tenancy';

const WHY =
  "A user with a role but no tenant cannot read or decide other people's gates. " +
  `Set ${TENANT_SETTING} to the claim that names the tenant, or to "none" if all users are of one tenant.`;

const wouldApproveWithTenant = (caller: Caller) =>
  Boolean(caller.endUser?.roles.length) && !canHaveColleagues(caller);

/** Says why gates are out of a caller's reach. It looks only at the caller, so it cannot reveal that a gate exists. */
@Injectable()
export class GateRefusals {
  private readonly warn: (message: string) => void;

  constructor(@Inject(LOGGER) logger: Logger) {
    this.warn = sparingWarnings(logger);
  }

  notFound(caller: Caller, message: string): NotFoundException {
    this.logIfWithoutTenant(caller);
    return new NotFoundException(wouldApproveWithTenant(caller) ? `${message} ${WHY}` : message);
  }

  /** For a list, which leaves such gates out and refuses nothing. */
  logIfWithoutTenant(caller: Caller): void {
    if (wouldApproveWithTenant(caller)) this.warn(WHY);
  }
}
