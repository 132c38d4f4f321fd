// Times `threadlog replay` on logs of several sizes, with a model in its process that answers at once, and takes its
// peak memory. It also times the start of `testAgent` in new processes.
//   node bench/replay.mjs [--turns 2000,20000]
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { NatsLog } from '../dist/libs/log-nats/src/index.js';
import { provideServers } from '../dist/apps/cli/src/local-servers/index.js';
import { fillLog } from './support/fill-log.mjs';
import { measureCommand } from './support/measure-command.mjs';

const { values } = parseArgs({ options: { turns: { type: 'string', default: '2000,20000' } } });
const EVENTS_PER_TURN = 11.2;
const STARTS = 9;

/** It makes the calls that `fillLog` recorded, and words its reply anew. */
const CONFIG = `
  function answer(prompt) {
    if (prompt.at(-1).role === 'tool') return [{ type: 'text-delta', id: '1', delta: 'It is on its way.' }];
    const input = JSON.stringify({ order: /order (\\S+)\\?/.exec(prompt.at(-1).content[0].text)[1] });
    return ['find_order', 'track_parcels', 'check_payment'].map((toolName) => ({ type: 'tool-call', toolCallId: toolName, toolName, input }));
  }
  const finish = { type: 'finish', finishReason: { unified: 'stop' }, usage: { inputTokens: { total: 900 }, outputTokens: { total: 60 } } };
  const doStream = async ({ prompt }) => ({ stream: ReadableStream.from([...answer(prompt), finish]) });
  export default { agents: { default: { model: { specificationVersion: 'v3', provider: 'bench', modelId: 'bench', doStream } } } };`;

const FIRST_TURN = `
  const { testAgent } = await import('threadlog/testing');
  const chat = await testAgent({ agents: { default: { tools: { look: { execute: () => 1 } } } } }, { model: [{ calls: [['look']] }, 'Done.'] });
  if ((await chat.send('Go')).response === 'Done.') console.log(Math.round(performance.now()));`;

const starts = Array.from({ length: STARTS }, () =>
  Number(
    execFileSync(process.execPath, ['--input-type=module', '-e', FIRST_TURN], {
      cwd: import.meta.dirname + '/..',
    }),
  ),
).sort((a, b) => a - b);
console.log(
  JSON.stringify({ test_agent_first_turn_ms: { median: starts[(STARTS - 1) / 2], most: starts.at(-1) } }),
);

const cwd = mkdtempSync(join(tmpdir(), 'threadlog-bench-'));
writeFileSync(join(cwd, 'threadlog.config.mjs'), CONFIG);
const { natsUrl, stop } = await provideServers({ dataDir: cwd, env: {} });
const log = await NatsLog.open({ natsUrl, namespace: 'threadlog', replicas: 1 });
try {
  let turns = 0;
  for (const size of values.turns.split(',').map(Number)) {
    turns += (await fillLog(log, { events: (size - turns) * EVENTS_PER_TURN })).turns;
    const { result, ...measured } = await measureCommand(['replay', '--report', 'report.html'], {
      cwd,
      env: { NATS_URL: natsUrl },
    });
    assert.equal(result.counts.text_changed, turns);
    console.log(JSON.stringify({ turns, ...measured }));
  }
} finally {
  await log.close();
  await stop();
  rmSync(cwd, { recursive: true, force: true });
}
