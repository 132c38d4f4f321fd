import type { Stats } from '@threadlog/api/client';
import { formatCompact, formatNumber, formatPercent, formatSpend } from '../ui/format';
import { Panel } from './charts';
import { tokensOf } from './totals';
import { useFirstFew } from './use-first-few';

const HEADINGS = ['Release', 'Failed turns', 'Tool calls', 'Error rate', 'Model calls', 'Tokens', 'Cost'];

export function Releases({ releases }: { releases: NonNullable<Stats['releases']> }) {
  const { shown, toggle } = useFirstFew(releases, 'releases');
  return (
    <Panel title="Per release">
      <div className="table-scroll" role="group" aria-label="Figures of each release" tabIndex={0}>
        <table className="figures releases">
          <thead>
            <tr>
              {HEADINGS.map((heading) => (
                <th key={heading} scope="col">
                  {heading}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <tr key={row.release}>
                <th scope="row">{row.release}</th>
                <td className={row.failed_turns > 0 ? 'tone-bad toned' : undefined}>
                  {formatNumber(row.failed_turns)}
                </td>
                <td>{formatNumber(row.calls)}</td>
                <td>{row.calls > 0 ? formatPercent(row.errors / row.calls) : '–'}</td>
                <td>{formatNumber(row.steps)}</td>
                <td>{formatCompact(tokensOf(row))}</td>
                <td>{formatSpend(row)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {toggle}
    </Panel>
  );
}
