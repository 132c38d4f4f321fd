import { ChevronsDownUp, ChevronsUpDown } from 'lucide-react';
import { useEffect, useLayoutEffect, useRef, useState } from 'react';
import type { ReactNode, RefObject } from 'react';
import { IconButton } from '../ui/button';

interface Props {
  ref: RefObject<HTMLElement | null>;
  label: string;
  tone: string;
  isClosed: boolean;
  /** It shows news that its reader did not just cause, such as an outcome or an error. */
  hasNews: boolean;
  head: ReactNode;
  children: ReactNode;
  foot: ReactNode;
}

/** A card that asks something of a person. News makes its parts scroll, and never moves what is below it. */
export function SteadyCard({ ref, label, tone, isClosed, hasNews, head, children, foot }: Props) {
  const [height, setHeight] = useState<number>();
  const [showsAll, setShowsAll] = useState(false);
  const isFixed = (isClosed || hasNews) && !showsAll;
  useLayoutEffect(() => {
    const card = ref.current;
    if (!card || isClosed || hasNews) return undefined;
    const measure = () => setHeight(card.getBoundingClientRect().height);
    const observer = new ResizeObserver(measure);
    observer.observe(card);
    measure();
    return () => observer.disconnect();
  }, [ref, isClosed, hasNews]);

  // Its controls go when it closes. Focus on one of them would fall back to the top of the page.
  const lastFocused = useRef<Element>(undefined);
  useEffect(() => {
    const hasLostFocus =
      lastFocused.current?.isConnected === false && document.activeElement === document.body;
    if (isClosed && hasLostFocus) ref.current?.focus({ preventScroll: true });
  }, [ref, isClosed]);

  return (
    <section
      ref={ref}
      className={`card ask stack tone-${tone} ${isClosed ? 'closed' : 'open'}`}
      style={isFixed ? { height } : undefined}
      role="group"
      aria-label={label}
      tabIndex={-1}
      onFocus={({ target }) => (lastFocused.current = target)}
    >
      <div className="ask-head">
        {head}
        <span className="ask-toggle">
          {(isClosed || hasNews) && (
            <IconButton
              icon={showsAll ? ChevronsDownUp : ChevronsUpDown}
              label={showsAll ? 'Show less' : 'Show the whole card'}
              onClick={() => setShowsAll(!showsAll)}
            />
          )}
        </span>
      </div>
      <div className="ask-body stack" tabIndex={isFixed ? 0 : undefined}>
        {children}
      </div>
      <div className="ask-foot stack" tabIndex={isFixed ? 0 : undefined}>
        {foot}
      </div>
    </section>
  );
}
