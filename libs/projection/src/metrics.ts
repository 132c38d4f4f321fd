import { Counter, Gauge } from 'prom-client';
import type { Registry } from 'prom-client';

const labelNames = ['projection'] as const;

/** The projectors of a process share it, since a projection counts its quarantines here and knows no registry. */
export const projectionFailures = new Counter({
  name: 'threadlog_projection_failures_total',
  help: 'Outages and halts that a projector met, and conversations that it quarantined.',
  labelNames: [...labelNames, 'kind'] as const,
  registers: [],
});

export interface ProjectorMetrics {
  projected(events: number): void;
  failed(kind: 'halt' | 'outage'): void;
}

/** `measureLag` is asked when the metrics are read. If it fails or gives nothing, the last figure stays. */
export function projectorMetrics(
  registry: Registry,
  projection: string,
  measureLag: () => Promise<number | undefined>,
): ProjectorMetrics {
  registry.registerMetric(projectionFailures);
  projectionFailures.inc({ projection, kind: 'outage' }, 0);
  const projected = new Counter({
    name: 'threadlog_projected_events_total',
    help: 'Events projected.',
    labelNames,
    registers: [registry],
  });
  new Gauge({
    name: 'threadlog_projector_lag_events',
    help: 'Log positions that the tables are behind.',
    labelNames,
    registers: [registry],
    async collect() {
      const lag = await measureLag().catch(() => undefined);
      if (lag !== undefined) this.set({ projection }, lag);
    },
  });
  return {
    projected: (events) => projected.inc({ projection }, events),
    failed: (kind) => projectionFailures.inc({ projection, kind }),
  };
}
