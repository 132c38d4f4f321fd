import { useQuery, useQueryClient } from '@tanstack/react-query';
import { useContext, useState } from 'react';
import type { GateDecision } from '@threadlog/api/client';
import { useAction } from '../health/use-action';
import { isUnconfirmed, statusOf } from '../health/words';
import { DoubtContext } from '../live/doubt';
import { refreshLists } from '../shell/lists';
import { useSession } from '../shell/session';
import type { Attempt } from './decision-words';
import type { SeenGate } from './use-seen';

const BETWEEN_READS_MS = 2000;

/** Decides a gate, and finds out how it really closed, whoever closed it. */
export function useGate({ gate, isListed }: SeenGate) {
  const { client, userId } = useSession();
  const queries = useQueryClient();
  const queryKey = ['gate', gate.request_id];
  const [tried, setTried] = useState<GateDecision>();
  const action = useAction(
    async (decision: GateDecision) => {
      setTried(decision);
      try {
        await client.resolveGate(gate.request_id, { threadId: gate.thread_id, ...decision });
      } finally {
        void queries.invalidateQueries({ queryKey });
        void refreshLists(queries);
      }
    },
    { undone: 'Not decided.', needsEngine: true },
  );
  const status = statusOf(action.error);
  const isTaken = action.isDone || status === 409 || status === 404;
  const isStale = useContext(DoubtContext) === 'stale';
  const mayHaveClosed = !isListed || isStale || isTaken || isUnconfirmed(action.error);

  const { data, error } = useQuery({
    queryKey,
    queryFn: () => client.gate(gate.request_id),
    enabled: ({ state }) => mayHaveClosed && !state.data?.decision && statusOf(state.error) !== 404,
    refetchInterval: BETWEEN_READS_MS,
  });
  const attempt: Attempt | undefined = tried && { ...tried, userId, wasAccepted: action.isDone };
  const isGone = statusOf(error) === 404;
  // A list can also lack a gate that is open, if its page has no room for it.
  const hasLeftList = !isListed && !data;
  // The gate of a held thread refuses an approval, and stays open.
  const isStillOpen = status === 409 && data !== undefined;
  return {
    action,
    attempt,
    decision: data?.decision,
    isGone,
    wasRefused: status === 409,
    isClosed: data?.decision !== undefined || isGone || (isTaken && !isStillOpen) || hasLeftList,
  };
}

export type GateProgress = ReturnType<typeof useGate>;
