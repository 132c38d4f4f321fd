import { ChevronsDownUp, ChevronsUpDown } from 'lucide-react';
import { createContext, useContext, useLayoutEffect, useRef, useState } from 'react';
import type { ReactNode } from 'react';
import { Button } from './button';
import { countOf } from './format';

const MOST_LINES = 40;
const MOST_CHARACTERS = 4000;

/** True around texts that someone has come to read, such as the turn that a search found. */
export const UnfoldedContext = createContext(false);

interface Props {
  text: string;
  /** A text that someone watches being written stays open. */
  startsOpen?: boolean;
  children: ReactNode;
}

/** Shows only the start of a long text, until it is asked for. */
export function Fold({ text, startsOpen = false, children }: Props) {
  const isUnfolded = useContext(UnfoldedContext);
  const [isOpen, setIsOpen] = useState(startsOpen || isUnfolded);
  const whole = useRef<HTMLDivElement>(null);
  const wasOpen = useRef(isOpen);
  useLayoutEffect(() => {
    // It can be folded from anywhere within, which would leave the reader far below it.
    if (wasOpen.current && !isOpen) whole.current?.scrollIntoView({ block: 'nearest' });
    wasOpen.current = isOpen;
  }, [isOpen]);
  const lines = text.split('\n').length;
  const isLong = lines > MOST_LINES || text.length > MOST_CHARACTERS;
  const size = lines > MOST_LINES ? countOf(lines, 'line') : countOf(text.length, 'character');
  return (
    <div ref={whole} className="fold">
      <div className={isLong && !isOpen ? 'folded' : undefined}>{children}</div>
      {isLong && (
        <Button aria-expanded={isOpen} onClick={() => setIsOpen(!isOpen)}>
          {isOpen ? <ChevronsDownUp /> : <ChevronsUpDown />} {isOpen ? 'Fold' : `Show all ${size}`}
        </Button>
      )}
    </div>
  );
}
