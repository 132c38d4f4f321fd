import { useState } from 'react';
import { Button } from '../ui/button';
import { formatNumber } from '../ui/format';

const FEW = 8;

/** The start of a list, and the button that shows the rest. */
export function useFirstFew<Item>(items: Item[], plural: string) {
  const [showsAll, setShowsAll] = useState(false);
  const toggle = items.length > FEW && (
    <Button look="bare" onClick={() => setShowsAll(!showsAll)}>
      {showsAll ? `Show the first ${FEW} ${plural}` : `Show all ${formatNumber(items.length)} ${plural}`}
    </Button>
  );
  return { shown: showsAll ? items : items.slice(0, FEW), toggle };
}
