import { TriangleAlert } from 'lucide-react';
import { useHealth } from './health';
import { OUTAGE_WORDS } from './words';

/** It stands below the page, so that its coming and going moves nothing that a person is about to click. */
export function Banner({ isForAdmin = false }: { isForAdmin?: boolean }) {
  const sentences = useHealth().outages.flatMap((outage) => {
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
    </div>
  );
}
