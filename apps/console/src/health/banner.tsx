import { TriangleAlert } from 'lucide-react';
import { Link } from 'wouter';
import { countOf } from '../ui/format';
import { useHealth } from './health';
import { OUTAGE_WORDS } from './words';

/** It stands below the page, so that its coming and going moves nothing that a person is about to click. */
export function Banner({ isForAdmin = false }: { isForAdmin?: boolean }) {
  const { outages, held } = useHealth();
  const sentences = outages.flatMap((outage) => {
    const { cause, effect, service } = OUTAGE_WORDS[outage];
    return isForAdmin ? [cause, effect, service] : [cause, effect];
  });
  return (
    <div role="status" aria-label="Service health">
      {sentences.length > 0 && (
        <p className="notice banner tone-warn">
          <TriangleAlert />
          <span>{sentences.join(' ')} This page recovers by itself.</span>
        </p>
      )}
      {held !== undefined && (
        <p className="notice banner tone-warn">
          <TriangleAlert />
          <span>
            Threads are held in {countOf(held, 'conversation')}, since the event log lost its end. They stand
            still, and their calls cannot be approved. New ones run.{' '}
            {isForAdmin ? (
              <Link className="toned" href="/held">
                Review and release them.
              </Link>
            ) : (
              'An operator must release them.'
            )}
          </span>
        </p>
      )}
    </div>
  );
}
