import type { ReactNode } from 'react';
import { IfCurrent } from '../health/loaded';

export interface Bar {
  label: string;
  value: number;
  /** The value as it is shown. */
  text: string;
}

const share = (value: number, most: number) => `${most > 0 ? (100 * value) / most : 0}%`;
const largest = (bars: Pick<Bar, 'value'>[]) => Math.max(0, ...bars.map((bar) => bar.value));

export function Panel({ title, note, children }: { title: string; note?: string; children: ReactNode }) {
  return (
    <section className="card panel" aria-label={title}>
      <h2>
        {title} {note && <span className="figure">{note}</span>}
      </h2>
      {children}
    </section>
  );
}

export function BarChart({ bars, tone }: { bars: Bar[]; tone: string }) {
  const most = largest(bars);
  if (bars.length === 0) return <NothingInPeriod />;
  return (
    <ul className={`bars tone-${tone}`}>
      {bars.map(({ label, value, text }) => (
        <li key={label}>
          <span className="mono">{label}</span>
          <span className="track">{value > 0 && <span style={{ width: share(value, most) }} />}</span>
          <span className="figure">{text}</span>
        </li>
      ))}
    </ul>
  );
}

/** Only the shape. A table beside it has the values. */
export function ColumnChart({ columns }: { columns: Omit<Bar, 'text'>[] }) {
  const most = largest(columns);
  if (most === 0) return null;
  return (
    <div aria-hidden>
      <ul className="columns">
        {columns.map(({ label, value }) => (
          <li key={label}>
            {value > 0 && <span className="column" style={{ height: share(value, most) }} />}
          </li>
        ))}
      </ul>
      <p className="axis figure">
        <span>{columns[0]?.label}</span>
        <span>{columns.at(-1)?.label}</span>
      </p>
    </div>
  );
}

export const NothingInPeriod = () => (
  <IfCurrent>
    <p className="state muted">Nothing in this period.</p>
  </IfCurrent>
);
