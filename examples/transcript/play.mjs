// Plays a transcript through the real engine, reads it back through the history API, and compares the two.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { GatewayClient } from '../../dist/libs/api/src/client/index.js';
import { readTranscripts } from '../../dist/libs/transcripts/src/index.js';

const here = import.meta.dirname;
const isAnswered = (turn) => turn.steps.length > 0;
const callsOf = (turn) => turn.steps.flatMap((step) => step.calls);

async function read(file, messagesPath) {
  const transcripts = [];
  for await (const record of readTranscripts(file, { messagesPath })) {
    if (record.problem) throw new Error(`${file}:${record.line}: ${record.problem}`);
    transcripts.push(record.transcript);
  }
  return transcripts;
}

/** Runs `work` against a `threadlog up` of its own, whose data is thrown away. */
async function withThreadlog(settings, work) {
  const dataDir = mkdtempSync(join(tmpdir(), 'threadlog-example-'));
  const env = {
    ...process.env,
    ...settings,
    NATS_URL: '',
    DATABASE_URL: '',
    HOST: '127.0.0.1',
    PORT: '0',
    THREADLOG_CONFIG: join(here, 'threadlog.config.mjs'),
    THREADLOG_DATA_DIR: dataDir,
    THREADLOG_RATE_LIMIT: '0',
    THREADLOG_TOKEN: randomBytes(16).toString('hex'),
  };
  const bin = join(here, '../../dist/apps/cli/src/main.js');
  const up = spawn(process.execPath, [bin, 'up', '--json'], { env, stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(up, 'exit');
  try {
    for await (const line of createInterface(up.stdout))
      return await work(new GatewayClient(JSON.parse(line)));
    throw new Error('threadlog up did not start.');
  } finally {
    up.kill();
    await exited;
    rmSync(dataDir, { recursive: true, force: true });
  }
}

async function play(client, { turns }, index) {
  const { id } = await client.newThread();
  for (const { user } of turns.filter(isAnswered))
    await client.send(user, { threadId: id, agent: `recording-${index}` });
  while ((await client.history(id, { limit: 1 })).in_progress) await sleep(20);
  let page = await client.history(id, { limit: 1000 });
  const history = page.turns;
  while (page.has_more) {
    page = await client.history(id, { limit: 1000, before: page.oldest_timestamp });
    history.unshift(...page.turns);
  }
  return history;
}

function isSameCall(recorded, shown) {
  const text = recorded.result?.isError ? shown?.error : (shown?.result_preview ?? '');
  const isCut = Buffer.byteLength(recorded.result?.text ?? '') > 500;
  const isSameText = isCut
    ? recorded.result.text.startsWith(text?.slice(0, -3))
    : text === recorded.result?.text;
  return shown?.name === recorded.name && (recorded.result ? isSameText : shown.has_error);
}

function isSameTurn(recorded, shown) {
  const last = recorded.steps.at(-1);
  const calls = callsOf(recorded);
  return (
    shown?.state === 'Completed' &&
    shown.user_input === recorded.user &&
    (last.calls.length > 0 ? shown.response === '' : shown.response.endsWith(last.text)) &&
    shown.tool_calls.length === calls.length &&
    calls.every((call, index) => isSameCall(call, shown.tool_calls[index]))
  );
}

function report(transcripts, histories) {
  const recorded = transcripts.map(({ turns }) => turns.filter(isAnswered));
  const turns = histories.flat();
  const calls = turns.flatMap((turn) => turn.tool_calls);
  const ids = (lists) => lists.reduce((sum, list) => sum + new Set(list).size, 0);
  const recordedIds = recorded.map((list) => list.flatMap(callsOf).map((call) => call.id));
  const shownIds = histories.map((list) =>
    list.flatMap((turn) => turn.tool_calls).map((call) => call.call_id),
  );
  const lost = recordedIds.flat().length - ids(shownIds);
  const different = recorded.flatMap((list, at) =>
    list.filter((turn, index) => !isSameTurn(turn, histories[at][index])),
  );
  const figures = {
    conversations: histories.length,
    'completed turns': turns.filter((turn) => turn.state === 'Completed').length,
    '  with no final text': turns.filter((turn) => turn.response === '').length,
    'messages with no reply, not sent':
      transcripts.flatMap((each) => each.turns).length - recorded.flat().length,
    'tool calls': calls.length,
    '  errors': calls.filter((call) => call.has_error).length,
    '  with a repeated id in the recording': recordedIds.flat().length - ids(recordedIds),
    '  lost': lost,
    'turns that differ from the recording': different.length,
  };
  for (const [name, figure] of Object.entries(figures))
    console.log(name.padEnd(40) + String(figure).padStart(6));
  return lost === 0 && different.length === 0;
}

try {
  const { positionals, values } = parseArgs({
    allowPositionals: true,
    options: { 'messages-path': { type: 'string' } },
  });
  // npm runs scripts in the package's folder, and says here where the user was.
  const file = positionals[0]
    ? resolve(process.env.INIT_CWD ?? '.', positionals[0])
    : join(here, 'sample.jsonl');
  const transcripts = await read(file, values['messages-path']);
  const settings = {
    TRANSCRIPT: file,
    CONVERSATIONS: transcripts.length,
    MESSAGES_PATH: values['messages-path'],
  };
  const histories = await withThreadlog(settings, async (client) => {
    const played = [];
    for (const [index, transcript] of transcripts.entries())
      played.push(await play(client, transcript, index));
    return played;
  });
  process.exitCode = report(transcripts, histories) ? 0 : 1;
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
