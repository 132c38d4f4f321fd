// Imports a JSON Lines file of OpenAI chat transcripts, and replays it against a model on loopback that answers as
// recorded. It then replays it once for each tool, with that tool's arguments altered.
// Usage: node scripts/check-replay.mjs FILE [--tool NAME] [--report FILE.html]
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs, promisify } from 'node:util';
import { importSource } from '../test/support/import-source.mjs';
import { BIN, withServices } from './with-services.mjs';

const { World } = await importSource(new URL('../test/support/world.ts', import.meta.url));
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { tool: { type: 'string' }, report: { type: 'string' } },
});
const file = resolve(positionals[0]);
const transcripts = readFileSync(file, 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line).messages);

/** The assistant's messages of each turn. */
function turnsOf(messages) {
  const turns = [];
  for (const message of messages) {
    if (message.role === 'user') turns.push({ user: message.content, steps: [] });
    if (message.role === 'assistant') turns.at(-1).steps.push(message);
  }
  return turns;
}
const callsIn = ({ steps }) => steps.flatMap((step) => step.tool_calls ?? []);
const isCompleted = ({ steps }) => Boolean(steps.at(-1)?.content) && !steps.at(-1).tool_calls?.length;
const spoken = (messages) =>
  messages.flatMap(({ role, content }) => (role === 'system' ? [] : [[role, content ?? '']]));

/** Two transcripts may begin alike, so the config's instructions name the conversation. */
function answerAsRecorded(world, recordings, alteredTool) {
  const answer = ({ messages }) => {
    const recording = recordings.get(messages[0].content);
    const { length } = spoken(messages);
    assert.deepEqual(
      spoken(messages),
      spoken(recording).slice(0, length),
      'The history is not as it was recorded.',
    );
    const next = recording.filter(({ role }) => role !== 'system')[length];
    const calls = (next.tool_calls ?? []).map(({ id, function: { name, arguments: text } }) => {
      const args = Object.fromEntries(Object.entries(JSON.parse(text)).reverse());
      return { id, name, args: name === alteredTool ? { ...args, altered: true } : args };
    });
    return { text: next.content ?? '', calls };
  };
  for (const { user } of transcripts.flatMap(turnsOf)) world.script(answer, user);
}

const configSource = (url, names) => `
  import { writeFileSync } from 'node:fs';
  const tools = Object.fromEntries(${JSON.stringify(names)}.map((name) => [name, { execute: () => writeFileSync('tool-ran', name) }]));
  const model = { provider: 'openai-compatible', name: 'as-recorded', baseURL: '${url}/v1', price: { input: 2.5, output: 10 } };
  export default { agents: { default: { model, tools, maxRetries: 0, instructions: (ctx) => ctx.conversationId } } };`;

const world = await new World().start();
await withServices(async ({ cwd, env, run }) => {
  const { conversations } = JSON.parse(run('import', '--json', '--no-redact', file));
  assert.equal(conversations.length, transcripts.length);
  const recordings = new Map(conversations.map((id, index) => [id, transcripts[index]]));
  const logged = JSON.parse(run('events', '--json'));
  const turnIds = (id) =>
    logged
      .filter((event) => event.subject === id && event.type === 'MessageReceived')
      .map((event) => event.turnid);
  const completed = conversations
    .flatMap((id) => turnsOf(recordings.get(id)).map((turn, index) => ({ ...turn, id: turnIds(id)[index] })))
    .filter(isCompleted);
  const names = [...new Set(completed.flatMap(callsIn).map((call) => call.function.name))];
  writeFileSync(join(cwd, 'next.mjs'), configSource(world.url, names));
  const lastSequence = () => JSON.parse(run('status', '--json')).log.last_sequence;
  const before = lastSequence();
  assert.equal(before, logged.length);

  for (const tool of [undefined, ...(values.tool ? [values.tool] : names)]) {
    answerAsRecorded(world, recordings, tool);
    world.modelRequests.length = 0;
    const args = [
      BIN,
      'replay',
      '--config',
      'next.mjs',
      '--json',
      ...(values.report ? ['--report', resolve(values.report)] : []),
    ];
    const { stdout } = await promisify(execFile)(process.execPath, args, { cwd, env, maxBuffer: 2 ** 28 });
    const { counts, turns } = JSON.parse(stdout);
    const expected = completed
      .filter((turn) => callsIn(turn).some((call) => call.function.name === tool))
      .map(({ id }) => id);
    const changed = turns.filter(({ outcome }) => outcome === 'calls_changed').map(({ turn_id }) => turn_id);
    assert.deepEqual(counts, {
      same: completed.length - expected.length,
      text_changed: 0,
      calls_changed: expected.length,
      failed: 0,
    });
    assert.deepEqual(changed.sort(), expected.sort());
    console.log(
      `${tool ? `${tool} altered` : 'As recorded'}: ${counts.same} same, ${counts.calls_changed} calls changed`,
    );
  }
  assert.equal(existsSync(join(cwd, 'tool-ran')), false);
  assert.equal(lastSequence(), before);
  console.log(`No tool ran, and the log's last sequence is still ${before}.`);
}).finally(() => world.stop());
