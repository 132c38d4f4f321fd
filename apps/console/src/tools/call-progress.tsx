import { useContext } from 'react';
import type { CallState } from '@threadlog/api/client';
import { ProgressContext } from '../live/progress';
import { preview } from '../ui/format';
import { shownProgress } from './progress-words';

/** What an open call last said of its work. */
export function CallProgress({ call: { call_id, tool_name } }: { call: CallState }) {
  const report = useContext(ProgressContext).find((one) => one.call_id === call_id);
  if (!report || report.value === null) return null;
  const { text, share } = shownProgress(report.value);
  return (
    <div className="row call-progress" role="group" aria-label={`Progress of ${tool_name}`}>
      <span className="mono clip">{tool_name}</span>
      {share !== undefined && (
        <span className="track tone-busy">
          <span style={{ width: `${100 * share}%` }} />
        </span>
      )}
      <bdi className="grow clip muted">{preview(text)}</bdi>
    </div>
  );
}
