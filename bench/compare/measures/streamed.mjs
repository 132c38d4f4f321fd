import { createParser } from 'eventsource-parser';
import { request } from 'undici';
import { percentile, playerOf } from '../drive.mjs';
import { sideBySide } from '../side-by-side.mjs';
import { withThreadlog } from '../threadlog.mjs';
import { STORY_MESSAGE, STORY_PIECES } from '../turn.mjs';
import { withLangGraph } from './langgraph.mjs';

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

async function measure(rig, { side, services, headers }, scale) {
  const { modelUrl } = rig;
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
  const langGraph = { modelUrl, isStreamed: true, isStory: true, processes: 2, clients: CLIENTS };
  const rates = await withLangGraph(rig, { langGraph }, (peers) =>
    sideBySide({ ours: playerOf({ newConversation, turn }, CLIENTS), ...peers }, scale),
  );
  const [through, direct] = [[], []];
  while (direct.length < 200 * scale) {
    through.push(await turn(await newConversation()));
    direct.push(await askModel());
  }
  return { rates, through: percentile(through, 0.5), direct: percentile(direct, 0.5) };
}

export async function streamed(rig, scale) {
  const { rates, through, direct } = await withThreadlog(rig, (ours) => measure(rig, ours, scale));
  const { turnsPerSecond } = rates.ours;
  const peer = rates.langGraph?.turnsPerSecond ?? NaN;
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
