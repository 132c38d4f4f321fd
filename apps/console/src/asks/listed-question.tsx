import { useQuery } from '@tanstack/react-query';
import type { Shape } from '@threadlog/api';
import { statusOf } from '../health/words';
import { POLL_MS } from '../shell/lists';
import { useSession } from '../shell/session';
import { ConversationName } from '../ui/whose';
import { QuestionIfAsked } from './question-card';

/** A question away from its conversation. Once it has left the list, the conversation says how it ended. */
export function ListedQuestion({ question, isListed }: { question: Shape<'Question'>; isListed: boolean }) {
  const { client } = useSession();
  const { thread_id, title, call } = question;
  const { data: latest, error } = useQuery({
    queryKey: ['question', call.id],
    async queryFn() {
      const { turns } = await client.state(thread_id);
      return turns.flatMap((turn) => turn.executions).find(({ id }) => id === call.id) ?? null;
    },
    enabled: ({ state }) =>
      !isListed && statusOf(state.error) !== 404 && (state.data === undefined || Boolean(state.data?.wait)),
    refetchInterval: POLL_MS,
  });
  const isGone = latest === null || statusOf(error) === 404;
  return (
    <div className="stack listed-question">
      <div className="fine">
        <ConversationName id={thread_id} title={title} isLink />
      </div>
      {isGone ? (
        <p className="notice tone-quiet">Its question no longer waits.</p>
      ) : (
        <QuestionIfAsked conversationId={thread_id} call={latest ?? call} />
      )}
    </div>
  );
}
