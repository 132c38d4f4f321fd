import { CheckCheck } from 'lucide-react';
import type { Shape } from '@threadlog/api';
import { useHealth } from '../health/health';
import { IfCurrent, Loaded, ShowMore } from '../health/loaded';
import { useOpenGates } from '../shell/lists';
import { Page } from '../shell/page';
import { Button } from '../ui/button';
import { Empty } from '../ui/states';
import { GateCard } from './gate-card';
import { useSeenGates } from './use-seen';

const NONE: Shape<'ListedGate'>[] = [];

export function Inbox() {
  const list = useOpenGates();
  const { isChecked, isCurrent } = useHealth();
  const { gates, forgetClosed } = useSeenGates(list.data ?? NONE);
  const clear = gates.some(({ isListed }) => !isListed) && (
    <Button onClick={forgetClosed}>Clear closed cards</Button>
  );
  const nothingWaits = !list.error && !list.hasNextPage && (
    <IfCurrent>
      <Empty icon={CheckCheck} title="Nothing is waiting for you">
        A call to a tool that needs approval waits here until someone decides.
      </Empty>
    </IfCurrent>
  );
  const cards = (
    <>
      {gates.map((seen) => (
        <GateCard key={seen.gate.request_id} seen={seen} isInInbox />
      ))}
      {isChecked && !isCurrent && (
        <p className="state muted">Others may be waiting that cannot be listed right now.</p>
      )}
    </>
  );
  return (
    <Page title="Approvals" actions={clear}>
      <div className="page steady">
        <div className="measure">
          <Loaded query={list}>{() => (gates.length > 0 ? cards : nothingWaits)}</Loaded>
          <ShowMore query={list} />
        </div>
      </div>
    </Page>
  );
}
