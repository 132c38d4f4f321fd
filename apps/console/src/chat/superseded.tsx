import type { ReactNode } from 'react';
import type { TurnState } from '@threadlog/api/client';
import { Disclosure } from '../ui/disclosure';
import { countOf, preview } from '../ui/format';
import { Progress } from './progress';

interface Props {
  turn: TurnState;
  startsOpen?: boolean;
  children: ReactNode;
}

/** A turn that an edit has replaced, folded to a line. That counts its calls, since what they did still stands. */
export function Superseded({ turn, startsOpen, children }: Props) {
  const { user_input, response, executions } = turn;
  const summary = (
    <>
      <span className="badge tone-quiet">Superseded</span>
      <bdi className="said grow clip">{preview(user_input || (response ?? ''))}</bdi>
      {executions.length > 0 && <span className="figure">{countOf(executions.length, 'call')}</span>}
      <Progress turn={turn} />
    </>
  );
  return (
    <Disclosure summary={summary} startsOpen={startsOpen}>
      <div className="turn">{children}</div>
    </Disclosure>
  );
}
