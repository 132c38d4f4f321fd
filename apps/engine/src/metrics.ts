import { Counter, Gauge, Histogram } from 'prom-client';
import type { Registry } from 'prom-client';
import type { EngineMetrics } from '@threadlog/runtime';

export function prometheusMetrics(registry: Registry): EngineMetrics {
  const registers = [registry];

  const appends = new Counter({
    name: 'threadlog_appends_total',
    help: 'Events appended by this engine.',
    registers,
  });

  const conflicts = new Counter({
    name: 'threadlog_append_conflicts_total',
    help: 'Appends that lost their position to another writer, and were decided again.',
    registers,
  });

  const takeovers = new Counter({
    name: 'threadlog_takeovers_total',
    help: 'Threads taken over from an engine that fell silent.',
    registers,
  });

  const activeThreads = new Gauge({
    name: 'threadlog_active_threads',
    help: 'Threads that hold a slot.',
    registers,
  });

  const waitingThreads = new Gauge({
    name: 'threadlog_waiting_threads',
    help: 'Conversations that wait for a slot.',
    registers,
  });

  const slotWait = new Histogram({
    name: 'threadlog_slot_wait_seconds',
    help: 'How long threads waited for a slot.',
    buckets: [0.025, 0.25, 1, 2.5, 10, 30, 120, 600],
    registers,
  });

  const toolDuration = new Histogram({
    name: 'threadlog_tool_duration_seconds',
    help: 'How long tools ran.',
    labelNames: ['tool', 'outcome'] as const,
    buckets: [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600],
    registers,
  });

  return {
    appended: () => appends.inc(),
    conflicted: () => conflicts.inc(),
    tookOver: () => takeovers.inc(),
    slotsChanged: (change) => activeThreads.inc(change),
    queueChanged: (change) => waitingThreads.inc(change),
    waitedForSlot: (seconds) => slotWait.observe(seconds),
    toolRan: (tool, outcome, seconds) => toolDuration.observe({ tool, outcome }, seconds),
  };
}
