import { CheckCheck } from 'lucide-react';
import { Link } from 'wouter';
import { useConversations, useOpenGates } from '../shell/lists';
import { Page } from '../shell/page';
import { ShowMore } from '../ui/show-more';
import { Empty, Loaded } from '../ui/states';
import { GateCard } from './gate-card';

export function Inbox() {
  const gates = useOpenGates();
  const titles = new Map(useConversations().data?.map(({ id, title }) => [id, title]));
  const none = (
    <Empty icon={CheckCheck} title="Nothing is waiting for you">
      A call to a tool that needs approval waits here until someone decides.
    </Empty>
  );
  return (
    <Page title="Approvals">
      <div className="page">
        <div className="measure">
          <Loaded query={gates}>
            {(open) =>
              open.length === 0
                ? none
                : open.map((gate) => (
                    <GateCard key={gate.request_id} gate={gate}>
                      <Link className="clip" href={`/conversations/${gate.thread_id}`}>
                        {titles.get(gate.thread_id) ?? 'Open the conversation'}
                      </Link>
                    </GateCard>
                  ))
            }
          </Loaded>
          <ShowMore query={gates} />
        </div>
      </div>
    </Page>
  );
}
