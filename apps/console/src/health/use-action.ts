import { useMutation } from '@tanstack/react-query';
import { useEffect } from 'react';
import { health, useHealth } from './health';
import { isPassing, NotTriedError, whyNotDone } from './words';

interface Options {
  /** What to say first if it fails, such as "Not stopped." */
  undone: string;
  needsEngine?: boolean;
}

/** Something that a person asks the gateway to do. An error that an outage caused goes when the outage does. */
export function useAction<Input = void>(
  perform: (input: Input) => Promise<unknown>,
  { undone, needsEngine }: Options,
) {
  const { mutate, isPending, isSuccess, error, reset } = useMutation({
    mutationFn(input: Input) {
      const { obstacle } = health.get();
      const isHopeless = obstacle === 'offline' || obstacle === 'log' || (obstacle && needsEngine);
      return isHopeless ? Promise.reject(new NotTriedError(obstacle)) : perform(input);
    },
  });
  const hasPassingError = isPassing(error);
  const { recoveries } = useHealth();
  useEffect(() => {
    if (!hasPassingError) return undefined;
    return health.subscribe(() => health.get().recoveries > recoveries && reset());
  }, [hasPassingError, recoveries, reset]);
  const problem = error ? whyNotDone(error, undone) : undefined;
  return { run: mutate, isPending, isDone: isSuccess, error, problem, reset };
}
