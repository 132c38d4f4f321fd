// Faults that the simulation must find. Each is put into a copy of the source, so the checks are known to be able to fail.
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const ROOT = join(import.meta.dirname, '../..');

/** Each is a file under libs/, a text that it has once, and what takes that text's place. */
export const KNOWN_FAULTS = {
  'no-guard': ['log/src/memory/stored-events.ts', 'if (!isFree) return undefined;', ''],
  'no-link-check': ['runtime/src/loop/peers.ts', 'await this.reachesLog()', 'true'],
  'result-after-next-step': [
    'runtime/src/loop/journal.ts',
    'const began = this.ports.clock.elapsed();',
    `if (draft.type === 'ActionExecuted') {
       this.state = evolve(state, { ...draft, version: state.version + 1, time: new Date(0).toISOString(), userid: owner.userId });
       this.onChange?.();
       await new Promise((resolve) => this.ports.clock.after(1, resolve));
       this.state = state;
     }
     const began = this.ports.clock.elapsed();`,
  ],
  'any-holder-is-ours': ['log/src/append.ts', "'event' in holder && holder.event.id === eventId", 'true'],
  'rerun-after-takeover': [
    'runtime/src/core/actions.ts',
    'screening.nature?.durable === true : screening.idempotent',
    'true : true',
  ],
  'wake-up-done-early': [
    'runtime/src/loop/watchdog.ts',
    "left.kind === 'nothing' || isSuperseded()",
    "left.kind !== 'time'",
  ],
  'gives-up-in-outage': [
    'runtime/src/loop/step-round.ts',
    'agent.modelRetryMs ?? agent.modelTimeoutMs',
    '8000',
  ],
  'claims-any-agent': [
    'runtime/src/loop/roster.ts',
    "this.phase === 'alone' || requirements.length === 0",
    'true',
  ],
  'stale-head-believed': [
    'runtime/src/loop/journal.ts',
    ': this.settledHead());',
    ': this.ports.log.head(this.conversationId));',
  ],
  'cut-step-runs-again': ['runtime/src/core/durable-calls.ts', 'attempts === 0 || idempotent', 'true'],
  'step-before-its-start': [
    'runtime/src/tools/durable-entry.ts',
    'await this.parts.commit((state) => admitStep(state, entry, name, idempotent));',
    `admitStep(this.parts.state(), entry, name, idempotent);
     void this.parts.commit(() => admitted);`,
  ],
  'step-after-stop': [
    'runtime/src/core/durable-calls.ts',
    'if (end || !mayGoOn(state, entry))',
    'if (end || (!mayGoOn(state, entry) && !state.thread?.stopRequestedBy))',
  ],
  'ends-in-any-order': [
    'runtime/src/tools/durable-entry.ts',
    'minBy(this.ready, ({ end }) => end.version)',
    'this.ready[0]',
  ],
  'sleep-cut-short': ['runtime/src/tools/durable-entry.ts', 'clock.now() + ms)', 'clock.now() + ms / 2)'],
  'steer-stays-queued': ['runtime/src/core/evolve-messages.ts', '...dequeue(before, id).rest,', '...before,'],
  'answer-beats-steer': ['runtime/src/core/plan.ts', '(answer && whyUnusable(answer))', 'answer'],
  'model-despite-person': ['runtime/src/core/assignment.ts', 'assignment?.isWithPerson === true', 'false'],
  'report-forgotten': [
    'runtime/src/core/outside-calls.ts',
    'if (call_id === undefined) return conversation;',
    'if (call_id === undefined || resultDigest) return before;',
  ],
};

/** Gives the folder of a copy of libs/ that has the fault. The copy goes when the process ends. */
export function libsWithFault(name) {
  const [file, text, replacement] = KNOWN_FAULTS[name];
  const copy = mkdtempSync(join(tmpdir(), 'threadlog-sim-'));
  process.on('exit', () => rmSync(copy, { recursive: true }));
  cpSync(join(ROOT, 'libs'), join(copy, 'libs'), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'), 'junction');
  const parts = readFileSync(join(copy, 'libs', file), 'utf8').split(text);
  if (parts.length !== 2)
    throw new Error(`The fault "${name}" no longer fits libs/${file}. Update known-faults.mjs.`);
  writeFileSync(join(copy, 'libs', file), parts.join(replacement));
  return join(copy, 'libs');
}
