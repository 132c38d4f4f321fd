import type { ReactNode } from 'react';

export interface Bar {
  label: string;
  value: number;
  /** The value as it is shown. */
  text: string;
}

const share = (value: number, most: number) => `${most > 0 ? (100 * value) / most : 0}%`;
const largest = (bars: Bar[]) => Math.max(0, ...bars.map((bar) => bar.value));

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
  if (bars.length === 0) return <p className="state muted">Nothing in this period.</p>;
  return (
    <ul className={`bars tone-${tone}`}>
      {bars.map(({ label, value, text }) => (
        <li key={label}>
          <span className="mono clip" title={label}>
            {label}
          </span>
          <span className="track">{value > 0 && <span style={{ width: share(value, most) }} />}</span>
          <span className="figure">{text}</span>
        </li>
      ))}
    </ul>
  );
}

export function ColumnChart({ bars }: { bars: Bar[] }) {
  const most = largest(bars);
  const peak = bars.find((bar) => bar.value === most);
  return (
    <div>
      <p className="figure">{peak?.text}</p>
      <ul className="columns">
        {bars.map(({ label, value, text }) => (
          <li key={label} title={`${label}: ${text}`}>
            <span className="unseen">{`${label}: ${text}`}</span>
            {value > 0 && <span className="column" style={{ height: share(value, most) }} />}
          </li>
        ))}
      </ul>
      <p className="axis figure" aria-hidden>
        <span>{bars[0]?.label}</span>
        <span>{bars.at(-1)?.label}</span>
      </p>
    </div>
  );
}
