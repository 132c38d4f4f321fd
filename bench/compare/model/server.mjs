// The model, in a process of its own. A provider's base URL is `/<provider>` on it.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { drawing, word, words } from '../workload/made-up.mjs';
import { stamped } from '../workload/stamps.mjs';
import {
  AGENTS,
  DIFFERENT_RESULTS,
  PROVIDERS,
  QUESTION_MARK,
  readQuestion,
  RESULT_MARK,
} from '../workload/turns.mjs';
import { STREAMS, wholeChatAnswer } from './formats.mjs';

const draw = drawing(3);
const newId = () => randomUUID().replaceAll('-', '');

function resultsIn(bytes) {
  let count = 0;
  for (let at = bytes.indexOf(RESULT_MARK); at >= 0; at = bytes.indexOf(RESULT_MARK, at + 1)) count++;
  return count;
}

function* replyPieces(count) {
  for (let piece = 0; piece < count; piece++) yield stamped(word(draw));
}

const newCall = ({ tools }) => ({
  id: newId(),
  name: tools[draw(tools.length)].name,
  arguments: JSON.stringify({ order: draw(DIFFERENT_RESULTS), reason: words(draw, 8) }),
});

/** It searches the request's bytes and does not parse them, so that the model takes little of the machine. */
function answerTo(body) {
  const askedAt = body.lastIndexOf(QUESTION_MARK);
  const { kind, number } = readQuestion(body.toString('utf8', askedAt, askedAt + 100));
  const agent = AGENTS[kind.agent];
  const callsInTurn = kind.rounds * kind.calls;
  // A side that sent less of the conversation would have less work than the others.
  if (!kind.mayLackHistory && resultsIn(body.subarray(0, askedAt)) !== (number - 1) * callsInTurn)
    throw new Error('The request lacks results of earlier turns.');
  const said =
    resultsIn(body.subarray(askedAt)) < callsInTurn
      ? { calls: Array.from({ length: kind.calls }, () => newCall(agent)) }
      : { pieces: replyPieces(kind.chunks) };
  return { id: newId(), agent, chunkMs: kind.chunkMs, ...said };
}

function writeEvery(ms, writes, response) {
  const writeNext = () => {
    const { value, done } = writes.next();
    if (done) response.end();
    else response.write(value);
  };
  const timer = setInterval(writeNext, ms);
  response.once('close', () => clearInterval(timer));
  writeNext();
}

function respond(url, body, response) {
  const provider = url.split('/')[1];
  const answer = { ...answerTo(body), model: PROVIDERS[provider].model };
  if (provider === 'openai-compatible' && !body.includes('"stream":true'))
    return response.setHeader('content-type', 'application/json').end(wholeChatAnswer(answer));
  response.setHeader('content-type', 'text/event-stream');
  const writes = STREAMS[provider](answer);
  if (answer.chunkMs) writeEvery(answer.chunkMs, writes, response);
  else response.end([...writes].join(''));
}

const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    try {
      respond(request.url, Buffer.concat(chunks), response);
    } catch ({ message }) {
      response.writeHead(400).end(JSON.stringify({ error: { message } }));
    }
  });
});
server.listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}`));
process.on('disconnect', () => process.exit());
