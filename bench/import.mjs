// Peak memory and speed of `threadlog import` on a generated JSON Lines file, with all services running.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { parseArgs } from 'node:util';
import { BIN, withServices } from '../scripts/with-services.mjs';

const { values } = parseArgs({
  options: {
    megabytes: { type: 'string', default: '500' },
    turns: { type: 'string', default: '5' },
    'result-bytes': { type: 'string', default: '4000' },
  },
});
const [megabytes, turns, resultBytes] = [values.megabytes, values.turns, values['result-bytes']].map(Number);
const prose = (bytes) => 'The order left the depot at noon. '.repeat(bytes / 34 + 1).slice(0, bytes);

function turn(name) {
  const calls = ['a', 'b'].map((id) => ({
    id,
    type: 'function',
    function: { name: 'look_up', arguments: '{"order":7}' },
  }));
  return [
    { role: 'user', content: `${name} ${prose(200)}` },
    { role: 'assistant', content: null, tool_calls: calls },
    ...calls.map(({ id }) => ({ role: 'tool', tool_call_id: id, content: prose(resultBytes) })),
    { role: 'assistant', content: prose(600) },
  ];
}

let written = 0;
function* lines() {
  for (let bytes = 0; bytes < megabytes * 1e6; written++) {
    const messages = Array.from({ length: turns }, (_, index) => turn(`${written}.${index}`)).flat();
    const line = `${JSON.stringify({ messages })}\n`;
    bytes += line.length;
    yield line;
  }
}

const REPORT_PEAK = `data:text/javascript,import { writeSync } from 'node:fs';
  process.on('exit', () => writeSync(3, String(process.resourceUsage().maxRSS)));`;

await withServices(async ({ cwd, env, run }) => {
  const file = join(cwd, 'chats.jsonl');
  await pipeline(lines(), createWriteStream(file));
  const began = performance.now();
  const args = ['--import', REPORT_PEAK, BIN, 'import', '--json', file];
  const child = spawn(process.execPath, args, { cwd, env, stdio: ['ignore', 'pipe', 'inherit', 'pipe'] });
  const [output, peakKiB, [status]] = await Promise.all([
    text(child.stdout),
    text(child.stdio[3]),
    once(child, 'exit'),
  ]);
  const seconds = (performance.now() - began) / 1000;
  const summary = JSON.parse(output);
  const { log, projector } = JSON.parse(run('status', '--json'));
  if (status !== 0 || summary.conversations.length !== written || projector.lag !== 0) {
    throw new Error(`Only ${summary.conversations.length} of ${written} conversations reached history.`);
  }
  console.log(
    `${megabytes} MB: ${written} conversations, ${summary.turns} turns, ${log.events} events in ` +
      `${seconds.toFixed(0)} s (${(log.events / seconds).toFixed(0)} events/s); ` +
      `peak resident memory ${((peakKiB * 1024) / 1e6).toFixed(0)} MB`,
  );
});
