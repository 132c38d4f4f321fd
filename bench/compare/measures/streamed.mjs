import { createParser } from 'eventsource-parser';
import { request } from 'undici';
import { percentile, sustain } from '../drive.mjs';
import { withThreadlog } from '../threadlog.mjs';
import { STORY_MESSAGE, STORY_PIECES } from '../turn.mjs';
import { runLangGraph } from './langgraph.mjs';

const CLIENTS = 32;

/** Reads a streamed story whole, and gives the ms until its first text. */
async function listen(url, headers, body, textOf) {
  const began = performance.now();
  let firstAt;
  let story = '';
  const onEvent = ({ data }) => {
    story += (data !== '[DONE]' && textOf(JSON.parse(data))) || '';
    if (story) firstAt ??= performance.now();
  };
  const parser = createParser({ onEvent });
  const response = await request(url, { method: 'POST', headers, body: JSON.stringify(body) });
  for await (const bytes of response.body) parser.feed(bytes.toString());
  if (story !== STORY_PIECES.join('')) throw new Error(`${url} gave another story.`);
  return firstAt - began;
}

async function ourSide({ side, services, headers }, modelUrl, scale) {
  const { newConversation } = side('http');
  const turn = (id) =>
    listen(
      `${services.gateway.url}/api/conversations/${id}/messages`,
      headers,
      { content: STORY_MESSAGE, agent: 'http' },
      ({ type, data }) => type === 'content' && data.content,
    );
  const askModel = () =>
    listen(modelUrl, {}, { stream: true, content: STORY_MESSAGE }, ({ choices }) => choices[0].delta.content);
  const { turnsPerSecond } = await sustain({ newConversation, turn }, CLIENTS, 10 * scale);
  const [through, direct] = [[], []];
  while (direct.length < 200 * scale) {
    through.push(await turn(await newConversation()));
    direct.push(await askModel());
  }
  return { turnsPerSecond, through: percentile(through, 0.5), direct: percentile(direct, 0.5) };
}

export async function streamed(rig, scale) {
  const { modelUrl } = rig;
  const { turnsPerSecond, through, direct } = await withThreadlog(rig, (ours) =>
    ourSide(ours, modelUrl, scale),
  );
  const options = { modelUrl, seconds: 10 * scale, isStreamed: true, isStory: true };
  const { results } = rig.withPeers
    ? await runLangGraph(rig, { ...options, processes: 2, clients: CLIENTS / 2 })
    : { results: [{ turnsPerSecond: NaN }] };
  const peer = results.reduce((sum, result) => sum + result.turnsPerSecond, 0);
  return [
    {
      title: 'Replies of 500 chunks a second, with a listener on each of 32 conversations',
      figures: { Threadlog: turnsPerSecond, 'LangGraph, two processes, streamed': peer },
      value: turnsPerSecond / peer,
      unit: "× LangGraph's",
    },
    {
      title: 'Median ms to the first chunk of one reply alone',
      figures: { 'through Threadlog': through, 'from the model': direct },
      value: through - direct,
      unit: 'ms added',
    },
  ];
}
