import { useCallback, useEffect, useLayoutEffect, useRef, useState } from 'react';

const NEAR_THE_END_PX = 64;

/**
 * Follows new content while the reader is at the end, and holds their place when older turns
 * are put above `oldestId`. The viewport has one child.
 */
export function useTranscriptScroll(oldestId: string | undefined) {
  const viewport = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  const anchor = useRef<{ id?: string; element: HTMLElement; top: number }>(undefined);
  const [isAtEnd, setIsAtEnd] = useState(true);

  const measure = useCallback(() => {
    if (!viewport.current) return;
    const { scrollHeight, scrollTop, clientHeight } = viewport.current;
    follows.current = scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PX;
    setIsAtEnd(follows.current);
  }, []);

  // A panel that the reader opens must not slide away, so growth of that kind ends the following.
  useEffect(() => {
    const observer = new ResizeObserver(measure);
    if (viewport.current?.firstElementChild) observer.observe(viewport.current.firstElementChild);
    return () => observer.disconnect();
  }, [measure]);

  useLayoutEffect(() => {
    const view = viewport.current;
    if (!view) return;
    const held = anchor.current;
    if (follows.current) view.scrollTop = view.scrollHeight;
    else if (held && held.id !== oldestId && held.element.isConnected)
      view.scrollTop += held.element.offsetTop - held.top;
    const element = view.querySelector('article');
    anchor.current = element ? { id: oldestId, element, top: element.offsetTop } : undefined;
  });

  const goToEnd = () => viewport.current?.scrollTo({ top: viewport.current.scrollHeight });
  return { viewport, onScroll: measure, isAtEnd, goToEnd };
}
