import { uniqBy } from 'es-toolkit/array';
import { ShieldOff } from 'lucide-react';
import type { Shape } from '@threadlog/api';
import { useAction } from '../health/use-action';
import { useSession } from '../shell/session';
import { Button } from '../ui/button';
import { Problem } from '../ui/states';
import { useDeliberate } from '../ui/use-deliberate';

type Allowed = Shape<'AlwaysAllowed'>;

/** The tools that run in a conversation without asking. */
export function AlwaysAllowed({ conversationId, all }: { conversationId: string; all: Allowed[] }) {
  if (all.length === 0) return null;
  return (
    <ul className="always" aria-label="Always allowed">
      {uniqBy(all, ({ agent, tool_name }) => JSON.stringify([agent, tool_name])).map((allowed) => (
        <Tool key={allowed.gate_id} conversationId={conversationId} allowed={allowed} />
      ))}
    </ul>
  );
}

function Tool({ conversationId, allowed }: { conversationId: string; allowed: Allowed }) {
  const { client } = useSession();
  const { gate_id, agent, tool_name, allowed_by } = allowed;
  const deliberate = useDeliberate(gate_id);
  const withdraw = useAction(() => client.withdrawAlways(conversationId, gate_id), {
    undone: 'Not withdrawn.',
  });
  return (
    <li className="stack">
      {withdraw.problem && <Problem>{withdraw.problem}</Problem>}
      <div className="notice tone-warn">
        <ShieldOff />
        <span className="grow">
          {agent} may run <code>{tool_name}</code> here without asking, as {allowed_by} allowed.
        </span>
        <Button disabled={withdraw.isPending || withdraw.isDone} onClick={deliberate(() => withdraw.run())}>
          Withdraw
        </Button>
      </div>
    </li>
  );
}
