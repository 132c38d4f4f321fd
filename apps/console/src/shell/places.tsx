import {
  CalendarClock,
  ChartColumn,
  CirclePause,
  Hand,
  Headset,
  MessagesSquare,
  NotebookPen,
  SquarePen,
} from 'lucide-react';
import { useHealth } from '../health/health';
import { useMemories } from '../memories/use-memories';
import { useHandedOver, useIsOperator } from '../operator/use-handed-over';
import { useOpenGates, useOpenQuestions } from './lists';
import { Place } from './place';
import { useSession } from './session';

/** Those that come and go are last, so that they move none of the others. */
export function Places() {
  const { admin } = useSession();
  const { held } = useHealth();
  const isOperator = useIsOperator().data;
  const memories = useMemories().data;
  return (
    <ul>
      <Place href="/">
        <SquarePen /> New conversation
      </Place>
      <Approvals />
      <Place href="/conversations">
        <MessagesSquare /> {admin ? 'Everyone’s conversations' : 'All conversations'}
      </Place>
      <Place href="/missions">
        <CalendarClock /> Missions
      </Place>
      <Place href="/overview">
        <ChartColumn /> Overview
      </Place>
      {isOperator && <Inbox />}
      <Place href="/memories" isEmpty={!memories?.length}>
        <NotebookPen /> Memories
      </Place>
      {admin && (
        <Place href="/held" isEmpty={!held}>
          <CirclePause /> <span className="grow">Held threads</span> <Count count={held ?? 0} />
        </Place>
      )}
    </ul>
  );
}

function Approvals() {
  const gates = useOpenGates();
  const questions = useOpenQuestions();
  const toDecide = gates.data?.filter((gate) => gate.may_decide !== false) ?? [];
  return (
    <Place href="/approvals">
      <Hand /> <span className="grow">Approvals</span>{' '}
      <ListCount count={toDecide.length + (questions.data?.length ?? 0)} lists={[gates, questions]} />
    </Place>
  );
}

/** Every admin is an operator, even where nothing is ever handed to a person. */
function Inbox() {
  const { admin } = useSession();
  const list = useHandedOver();
  const { data = [] } = list;
  return (
    <Place href="/inbox" isEmpty={admin && data.length === 0}>
      <Headset /> <span className="grow">Inbox</span>{' '}
      <ListCount count={data.filter((one) => one.unanswered_since).length} lists={[list]} />
    </Place>
  );
}

function ListCount({ count, lists }: { count: number; lists: { isError: boolean; hasNextPage: boolean }[] }) {
  const { isChecked, isCurrent } = useHealth();
  if (lists.some((list) => list.isError) || (isChecked && !isCurrent)) {
    return (
      <span className="badge tone-quiet" role="img" aria-label="Number not known">
        ?
      </span>
    );
  }
  return <Count count={count} hasMore={lists.some((list) => list.hasNextPage)} />;
}

const Count = ({ count, hasMore }: { count: number; hasMore?: boolean }) =>
  count > 0 && <span className="badge tone-warn">{`${count}${hasMore ? '+' : ''}`}</span>;
