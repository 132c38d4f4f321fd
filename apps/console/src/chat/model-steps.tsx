import { useQuery } from '@tanstack/react-query';
import type { ModelStep } from '@threadlog/api/client';
import { Loaded } from '../health/loaded';
import { useSession } from '../shell/session';
import { Disclosure } from '../ui/disclosure';
import { JsonView } from '../ui/json-view';

/** For admins: each model call of a turn, with its release and the instructions that it was given. */
export function ModelSteps({ conversationId, steps }: { conversationId: string; steps: ModelStep[] }) {
  return (
    <ol className="rows" aria-label="Model steps">
      {steps.map(({ id, iteration, agent, model, release }) => {
        const summary = (
          <span className="row wrap grow model-step">
            <strong>{iteration > 0 ? `Step ${iteration}` : 'Summary or failed tries'}</strong>
            <span className="muted">
              {agent} · {model}
            </span>
            {release && <span className="fine">Release {release}</span>}
          </span>
        );
        return (
          <li key={id}>
            <Disclosure summary={summary}>
              <Instructions conversationId={conversationId} stepId={id} />
            </Disclosure>
          </li>
        );
      })}
    </ol>
  );
}

function Instructions({ conversationId, stepId }: { conversationId: string; stepId: string }) {
  const { client } = useSession();
  const query = useQuery({
    queryKey: ['instructions', conversationId, stepId],
    queryFn: () => client.instructions(conversationId, stepId),
    staleTime: ({ state }) => (state.data ? 'static' : 0),
  });
  return <Loaded query={query}>{({ text }) => <JsonView label="Instructions" text={text} />}</Loaded>;
}
