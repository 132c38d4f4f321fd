import { ROOT, runCli } from '../support/cli';

test.each([
  ['no-guard', 'holes and forks in the log'],
  ['no-link-check', 'threads taken from a healthy engine'],
  ['result-after-next-step', 'models shown a result that was not stored'],
  // It loses an event, and what that breaks first depends on the event.
  ['any-holder-is-ours', ''],
  ['rerun-after-takeover', 'effects repeated'],
  ['wake-up-done-early', 'threads stalled'],
  ['stale-head-believed', 'losses reported of a log that lost nothing'],
  ['gives-up-in-outage', 'turns ended wrongly'],
  ['claims-any-agent', 'work done by an engine that lacks its agent'],
  ['cut-step-runs-again', 'effects of steps repeated'],
  ['step-before-its-start', 'steps run before their start was stored'],
  ['step-after-stop', 'calls or steps started after a stop'],
  ['ends-in-any-order', 'entries given different values'],
  ['sleep-cut-short', 'sleeps ended early'],
  ['steer-stays-queued', 'steers read twice'],
  ['answer-beats-steer', 'turns completed with a steer unread'],
  ['model-despite-person', 'models answered in place of a person'],
  ['report-forgotten', 'jobs reported twice'],
])(
  'the simulation finds the fault %s, and says how to repeat the run',
  async (fault, violation) => {
    const args = ['--break', fault, '--turns', '20000'];
    const { code, stdout } = await runCli(args, { script: `${ROOT}/test/sim/main.mjs` });

    expect(stdout).toContain(`Violation: ${violation}`);
    // A fault that only throws has not been put in properly.
    expect(stdout).not.toContain('Violation: errors in an engine');
    expect(stdout).toMatch(
      new RegExp(`Repeat it with: npm run sim -- --seed \\d+ --turns 1 --break ${fault}`),
    );
    expect(code).toBe(1);
  },
  300_000,
);
