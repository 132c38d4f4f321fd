// What one person may use. Gateways and engines both count it, since an engine sends a mission's goal.
import type { PersonLimits } from '@threadlog/events';
import type { ByteBudget } from './byte-budget';
import type { RequestRates } from './request-rates';

export * from './byte-budget';
export * from './byte-usage';
export * from './request-rates';

export interface Allowances {
  limits: PersonLimits;
  rates: RequestRates;
  bytes: ByteBudget;
}
