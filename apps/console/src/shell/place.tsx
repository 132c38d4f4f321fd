import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';

interface Props {
  href: string;
  /** It then stays only while its page is open. */
  isEmpty?: boolean;
  children: ReactNode;
}

export function Place({ href, isEmpty, children }: Props) {
  const [path] = useLocation();
  const [page] = href.split('?');
  const isHere = path === page || path === `${page}/log`;
  if (isEmpty && !isHere) return null;
  return (
    <li>
      <Link className="place" href={href} aria-current={isHere ? 'page' : undefined}>
        {children}
      </Link>
    </li>
  );
}
