import { CircleAlert, LoaderCircle } from 'lucide-react';
import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from './button';

export const Spinner = () => <LoaderCircle className="spin" />;

export function Loading() {
  return (
    <p className="state muted" role="status">
      <Spinner /> Loading…
    </p>
  );
}

export function Empty(props: { icon: LucideIcon; title: string; children?: ReactNode }) {
  return (
    <div className="state empty">
      <span className="emblem">
        <props.icon />
      </span>
      <h2>{props.title}</h2>
      <p className="muted">{props.children}</p>
    </div>
  );
}

export function Problem({ children, retry }: { children: ReactNode; retry?: () => unknown }) {
  return (
    <div className="notice tone-bad" role="alert">
      <CircleAlert />
      <span className="grow">{children}</span>
      {retry && <Button onClick={retry}>Try again</Button>}
    </div>
  );
}
