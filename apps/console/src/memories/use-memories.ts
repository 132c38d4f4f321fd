import { useQuery } from '@tanstack/react-query';
import { useSession } from '../shell/session';

/** Not polled: it is read again with the other lists, such as when a turn ends, and when the tab is shown. */
export function useMemories() {
  const { client } = useSession();
  return useQuery({ queryKey: ['lists', 'memories'], queryFn: async () => (await client.memories()).items });
}
