import { useLayoutEffect, useRef, useState } from 'react';
import { TranscriptScroller } from './transcript-scroller';

/**
 * It goes to the end whenever `sentKey`, that of the reader's own last message, is new, and to the sought turn
 * once that is drawn.
 */
export function useTranscriptScroll(
  firstTurnId: string | undefined,
  sentKey: string | undefined,
  soughtId: string | undefined,
) {
  const viewport = useRef<HTMLDivElement>(null);
  const scroller = useRef<TranscriptScroller>(undefined);
  const [isAtEnd, setIsAtEnd] = useState(true);
  useLayoutEffect(() => {
    if (!viewport.current) return undefined;
    const made = new TranscriptScroller(viewport.current, setIsAtEnd);
    scroller.current = made;
    return () => made.dispose();
  }, []);
  useLayoutEffect(() => scroller.current?.afterDrawing(firstTurnId));
  useLayoutEffect(() => {
    if (sentKey !== undefined) scroller.current?.goToEnd();
  }, [sentKey]);
  useLayoutEffect(() => {
    const turn = soughtId && viewport.current?.querySelector<HTMLElement>('.sought');
    if (turn) scroller.current?.goTo(turn);
  }, [soughtId]);
  return { viewport, isAtEnd, goToEnd: () => scroller.current?.goToEnd() };
}
