// One customer who does everything at once. Each load has a count, goes on whatever is refused, and ends with the time.
import { randomBytes, randomUUID } from 'node:crypto';
import { EventEmitter, once, setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { createParser } from 'eventsource-parser';
import { Agent, request } from 'undici';
import { importSource } from '../../../test/support/import-source.mjs';
import { LAST_WORD } from './prompts.mjs';

const UUIDS_IN_480_KB = 13_000;
const PHOTO_BYTES = 9 * 1024 * 1024;
/** More would overflow the kernel's queue of connections, which measures the machine and not the gateway. */
const CONNECTING_AT_ONCE = 50;

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const { image, png } = await importSource(new URL('../../../test/support/files.ts', import.meta.url));
const photo = image(png(randomBytes(PHOTO_BYTES)));
const dispatcher = new Agent();

process.send('ready');
process.on('disconnect', () => process.exit());
const [{ url, token, ms }] = await once(process, 'message');
const signal = AbortSignal.timeout(ms);
setMaxListeners(0, signal);

/** By load, and then by status with the setting that a refusal names. */
const answers = {};
function count(load, kind) {
  answers[load] ??= {};
  answers[load][kind] = (answers[load][kind] ?? 0) + 1;
}

/** Gives the body of a success. */
async function ask(load, method, path, fields) {
  const headers = { authorization: `Bearer ${token}`, ...(fields && { 'content-type': 'application/json' }) };
  try {
    const { statusCode, body } = await request(url + path, {
      method,
      headers,
      body: fields && JSON.stringify(fields),
      dispatcher,
      signal,
    });
    if (statusCode < 300) {
      count(load, statusCode);
      return body.on('error', () => {});
    }
    const [setting] = /THREADLOG_\w+|user[A-Z]\w+/.exec(await body.text()) ?? [];
    count(load, setting ? `${statusCode} ${setting}` : statusCode);
  } catch (error) {
    count(load, signal.aborted ? 'unanswered at the end' : (error.code ?? error.name));
  }
  return undefined;
}

const askForJson = async (...details) => (await ask(...details))?.json().catch(() => undefined);

/** Sends a message in a new conversation, and gives that one's id if the message was accepted. */
async function send(load, message, beforeSending = () => {}) {
  const thread = await askForJson('new conversations', 'POST', '/api/chat/thread/new');
  if (!thread) return undefined;
  beforeSending(thread.id);
  return (
    (await askForJson(load, 'POST', '/api/chat/send', { ...message, thread_id: thread.id })) && thread.id
  );
}

/** One after the other, each taking at least `everyMs`. */
async function repeat(most, work, everyMs = 0) {
  for (let done = 0; done < most && !signal.aborted; done++)
    await Promise.all([work(), everyMs && sleep(everyMs)]);
}

const atOnce = (most, work) => Promise.all(times(most, work));

/** Emits a conversation's id: with true at its answer's last word, and with false at its turn's end. */
async function followAnswers() {
  const ends = new EventEmitter();
  const onEvent = ({ data }) => {
    const { type, content, message, thread_id } = JSON.parse(data);
    if (type === 'stream_chunk' && content.endsWith(LAST_WORD)) ends.emit(thread_id, true);
    if (type === 'status' && message === 'Done') ends.emit(thread_id, false);
  };
  const parser = createParser({ onEvent });
  (await ask('streams', 'GET', '/api/chat/events'))?.on('data', (bytes) => parser.feed(String(bytes)));
  return ends;
}

async function stopJustBeforeTheEnd(ends) {
  let ending;
  const listen = (thread) => (ending = once(ends, thread, { signal }).catch(() => [false]));
  const thread_id = await send('messages to stop', { content: 'Tell me more.' }, listen);
  if (!thread_id) return;
  const [isAtLastWord] = await ending;
  if (isAtLastWord) await askForJson('stops', 'POST', '/api/chat/stop', { thread_id });
}

const uuids = () => times(UUIDS_IN_480_KB, () => randomUUID()).join(' ');
const mission = { name: 'Tick', goal: 'Report.', cron: '* * * * * *' };
/** They are never read. One that is collected would be closed. */
const openStreams = [];
const openStream = async () => openStreams.push(await ask('streams', 'GET', '/api/chat/events'));

// The stops come first, while the customer has a stream to spare and money for an answer.
const ends = await followAnswers();
const stops = atOnce(10, () => repeat(4, () => stopJustBeforeTheEnd(ends)));
await sleep(500);
await Promise.all([
  stops,
  repeat(20, () => send('UUID lists', { content: uuids() })),
  atOnce(120, () => askForJson('missions', 'POST', '/api/missions', mission)),
  repeat(60, () => send('photos', { content: 'What is this?', images: [photo] }), ms / 60),
  atOnce(CONNECTING_AT_ONCE, () => repeat(10_000 / CONNECTING_AT_ONCE, openStream)),
  repeat(6, () => atOnce(60, () => askForJson('stats', 'GET', '/api/stats')), ms / 6),
  atOnce(128, () => send('messages at once', { content: 'Hello.' })),
  sleep(ms - 500),
]);
process.send(answers);
