import { ArrowRight } from 'lucide-react';
import type { CallState, TurnState } from '@threadlog/api/client';
import type { ShownText } from '../live/drafts';
import { StatusLabel } from '../tools/status';
import { Disclosure } from '../ui/disclosure';
import { jsonText, preview } from '../ui/format';
import { JsonView } from '../ui/json-view';
import { Markdown } from '../ui/markdown';

interface Props {
  runs: TurnState['steps'];
  calls: CallState[];
  drafts: ShownText[];
}

/** The runs of member agents, each as "agent → output". */
export function AgentSteps({ runs, calls, drafts }: Props) {
  if (runs.length === 0) return null;
  return (
    <ol className="card rows steps" aria-label="Agent steps">
      {runs.map(({ id, call_id, execution_id, agent_name, status, tool_call, prediction }) => {
        const call = calls.find((one) => one.call_id === call_id);
        const { error_message: error, failure_reason = null } = call ?? {};
        // Parsing has rounded the long numbers of `tool_call`.
        const exact = call?.output_truncated ? undefined : call?.output_result;
        const structured =
          tool_call === null || tool_call === undefined ? undefined : (exact ?? jsonText(tool_call));
        const writing = drafts.find((draft) => draft.execution_id === execution_id)?.text;
        const text = prediction ?? error ?? writing ?? '';
        const summary = (
          <>
            <span className="agent-name clip">{agent_name}</span>
            <ArrowRight className="muted" />
            <span className="grow clip muted">{preview(structured ?? text)}</span>
            {status !== 'succeeded' && (
              <StatusLabel
                call={{ status: call?.status === 'waiting' ? 'waiting' : status, failure_reason }}
              />
            )}
          </>
        );
        return (
          <li key={id}>
            <Disclosure summary={summary}>
              {structured ? (
                <JsonView label="Output" text={structured} />
              ) : (
                <Markdown text={text || '_No output._'} />
              )}
            </Disclosure>
          </li>
        );
      })}
    </ol>
  );
}
