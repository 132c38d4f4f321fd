import { sortBy, uniq } from 'es-toolkit/array';
import type { OfferedAgents } from '@threadlog/events';

/** The same list in whatever order the engines answered. The longest offer gives it its order, and its default. */
export function unionOfOffers(offers: OfferedAgents[]): OfferedAgents {
  const sorted = sortBy(offers, [({ names }) => -names.length, ({ names }) => names.join()]);
  return {
    names: uniq(sorted.flatMap(({ names }) => names)),
    default: sorted.find((offer) => offer.default !== null)?.default ?? null,
  };
}
