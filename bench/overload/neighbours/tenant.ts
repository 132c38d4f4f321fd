import { setTimeout as sleep } from 'node:timers/promises';
import { countBy } from 'es-toolkit/array';
import { millisecondsOf, percentile } from '../measure';
import { LAST_WORD, QUESTION } from './prompts.mjs';

const TURN_TIMEOUT_MS = 20_000;
/** Over which the people's first turns are spread, and how long one waits after a failure. */
const PAUSE_MS = 2000;

/** Sends a message, streams the answer with its tool call, and reads the history. It throws unless all is there. */
async function playTurn(url, { token, thread }) {
  const signal = AbortSignal.timeout(TURN_TIMEOUT_MS);
  const ask = async (what, path, fields?) => {
    const response = await fetch(url + path, {
      method: fields ? 'POST' : 'GET',
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      body: fields && JSON.stringify(fields),
      signal,
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${what} ${response.status}`);
    return text;
  };
  const frames = await ask('send', `/api/conversations/${thread}/messages`, { content: `${QUESTION}?` });
  if (!frames.includes('"type":"complete"')) throw new Error('the stream ended without an answer');
  return millisecondsOf(async () => {
    const { turns } = JSON.parse(await ask('history', `/api/chat/history?thread_id=${thread}`));
    const { response, tool_calls } = turns.at(-1);
    if (!response?.endsWith(LAST_WORD) || tool_calls.length !== 1) throw new Error('history lacks the turn');
  });
}

/** Has each person play one turn after another for a time, and gives the figures of all. */
export async function playTurns(url, people, ms) {
  const endsAt = performance.now() + ms;
  const [turns, failures] = [[], []];
  const keepPlaying = async (person, index) => {
    await sleep((index * PAUSE_MS) / people.length);
    while (performance.now() < endsAt) {
      const began = performance.now();
      try {
        const historyMs = await playTurn(url, person);
        turns.push({ historyMs, ms: performance.now() - began });
      } catch (error) {
        failures.push(error.message);
        await sleep(PAUSE_MS);
      }
    }
  };
  await Promise.all(people.map(keepPlaying));
  const p95 = (field) =>
    turns.length > 0
      ? percentile(
          turns.map((turn) => turn[field]),
          0.95,
        )
      : null;
  return {
    turns: turns.length,
    failures: failures.length,
    ...(failures.length > 0 && { causes: countBy(failures, (cause) => cause) }),
    'p95 ms': p95('ms'),
    'p95 ms of its history read': p95('historyMs'),
  };
}
