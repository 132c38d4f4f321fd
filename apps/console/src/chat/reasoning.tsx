import { Brain } from 'lucide-react';
import type { TurnState } from '@threadlog/api/client';
import type { ShownText } from '../live/drafts';
import { Disclosure } from '../ui/disclosure';
import { Markdown } from '../ui/markdown';
import { preview } from '../ui/format';

export function Reasoning({ turn, drafts }: { turn: TurnState; drafts: ShownText[] }) {
  const thoughts = [...turn.model_steps, ...(turn.cut_steps ?? []), ...drafts].flatMap(
    ({ agent, reasoning }) => (reasoning ? { agent, reasoning } : []),
  );
  const last = thoughts.at(-1);
  if (!last) return null;
  const hasSeveralAgents = thoughts.some(({ agent }) => agent !== last.agent);
  const summary = (
    <>
      <Brain className="muted" /> <strong>Reasoning</strong>
      <span className="clip muted">{preview(last.reasoning)}</span>
    </>
  );
  return (
    <Disclosure className="card" summary={summary}>
      <div className="prose stack muted">
        {thoughts.map(({ agent, reasoning }, index) => (
          <div key={index}>
            {hasSeveralAgents && <p className="figure">{agent}</p>}
            <Markdown text={reasoning} />
          </div>
        ))}
      </div>
    </Disclosure>
  );
}
