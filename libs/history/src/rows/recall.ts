import type { Envelope } from '@threadlog/events';
import type { Cursor } from '@threadlog/log';
import { projectWithoutSearch } from './project';
import type { View } from './view';

/** Rebuilds a view's open turns from the events since its rest point. Its stored rows stay as they are. */
export function recall(stored: View, sinceRest: readonly { event: Envelope; cursor: Cursor }[]): View {
  const atRest: View = { ...stored, head: { ...stored.head, clock: stored.head.rest_clock } };
  const { queued, open } = sinceRest.reduce(
    (view, { event, cursor }) => projectWithoutSearch(view, event, cursor).view,
    atRest,
  );
  return { ...stored, queued, open };
}
