import { ChevronRight } from 'lucide-react';
import { useState } from 'react';
import type { ReactNode } from 'react';

interface Props {
  summary: ReactNode;
  className?: string;
  startsOpen?: boolean;
  /** Drawn only while open, so that a long conversation stays light. */
  children: ReactNode;
}

export function Disclosure({ summary, className = '', startsOpen = false, children }: Props) {
  const [open, setOpen] = useState(startsOpen);
  return (
    <div className={`disclosure ${className}`}>
      <button type="button" className="summary" aria-expanded={open} onClick={() => setOpen(!open)}>
        <ChevronRight className="chevron" />
        {summary}
      </button>
      {open && <div className="disclosed">{children}</div>}
    </div>
  );
}
