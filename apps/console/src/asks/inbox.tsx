import { CheckCheck } from 'lucide-react';
import type { Shape } from '@threadlog/api';
import { useHealth } from '../health/health';
import { IfCurrent, Loaded, ShowMore } from '../health/loaded';
import { useOpenGates, useOpenQuestions } from '../shell/lists';
import { Page } from '../shell/page';
import { Button } from '../ui/button';
import { Empty } from '../ui/states';
import { GateCard } from './gate-card';
import { ListedQuestion } from './listed-question';
import { useSeen } from './use-seen';

type Ask = Shape<'ListedGate'> | Shape<'Question'>;

const idOf = (ask: Ask) => ('call' in ask ? ask.call.id : ask.request_id);

export function Inbox() {
  const gates = useOpenGates();
  const questions = useOpenQuestions();
  const { isChecked, isCurrent } = useHealth();
  const { seen, forgetClosed } = useSeen<Ask>([...(gates.data ?? []), ...(questions.data ?? [])], idOf);
  const both = {
    data: seen.length > 0 || (gates.data && questions.data) ? seen : undefined,
    error: gates.error ?? questions.error,
    isPaused: gates.isPaused,
  };
  const clear = seen.some(({ isListed }) => !isListed) && (
    <Button onClick={forgetClosed}>Clear closed cards</Button>
  );
  const nothingWaits = !both.error && !gates.hasNextPage && !questions.hasNextPage && (
    <IfCurrent>
      <Empty icon={CheckCheck} title="Nothing is waiting for you">
        A call that needs approval waits here, and so does an agent’s question to you.
      </Empty>
    </IfCurrent>
  );
  const cards = (
    <>
      {seen.map(({ item, isListed }) =>
        'call' in item ? (
          <ListedQuestion key={idOf(item)} question={item} isListed={isListed} />
        ) : (
          <GateCard key={idOf(item)} seen={{ gate: item, isListed }} isInInbox />
        ),
      )}
      {isChecked && !isCurrent && (
        <p className="state muted">Others may be waiting that cannot be listed right now.</p>
      )}
    </>
  );
  return (
    <Page title="Approvals" actions={clear}>
      <div className="page steady">
        <div className="measure">
          <Loaded query={both}>{() => (seen.length > 0 ? cards : nothingWaits)}</Loaded>
          <ShowMore query={gates.hasNextPage ? gates : questions} />
        </div>
      </div>
    </Page>
  );
}
