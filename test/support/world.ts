import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { LoopbackServer } from './loopback-server';
import { refusalOf } from './providers/refusal-of';
import { sendJson } from './providers/wire';

/** A call for a scripted step. `args` as a string is sent as it is. */
export const call = (name, args = {}, id = `call_${randomUUID().slice(0, 8)}`) => ({ name, args, id });

/**
 * What is outside Threadlog, on one loopback server: a scripted Chat Completions model that refuses
 * what most real ones refuse, and the other end of the tools, where their effects are counted.
 */
export class World extends LoopbackServer {
  /** By prompt, the steps of a turn: a text, a list of calls, `{reasoning, text, hold, more, calls}`, or a function giving one. */
  scripts = new Map();
  /** By tool name. A tool without a handler answers "<name> done". */
  handlers = {};
  modelRequests = [];
  /** Each is `{status, body, request}`. */
  refusals = [];
  /** The most tokens that a request may have, at four characters each. */
  window = undefined;
  /** The content filter refuses a request if a text in its messages matches this. */
  filter = undefined;
  toolRuns = [];
  server = createServer(
    (request, response) => void this.handle(request, response).catch(() => response.destroy()),
  );

  /** Returns the prompt that plays these steps. */
  script(steps, prompt = `prompt ${randomUUID()}`) {
    this.scripts.set(prompt, steps);
    return prompt;
  }

  requestsFor(prompt) {
    return this.modelRequests.filter(({ messages }) => promptOf(messages.findLast(isUser)) === prompt);
  }

  runsIn(conversationId) {
    return this.toolRuns.filter((run) => run.conversationId === conversationId);
  }

  async handle(request, response) {
    const body = await json(request);
    if (request.url === '/tool') return this.runTool(body, response);
    this.modelRequests.push(body);
    const asked = { api: 'chat', flavour: 'generic', url: request.url, headers: request.headers, body };
    const refused = refusalOf(asked, { window: this.window, filter: this.filter });
    if (refused) {
      this.refusals.push({ ...refused, request: asked });
      return sendJson(response, refused);
    }
    const start = body.messages.findLastIndex(isUser);
    const index = body.messages.slice(start).filter(({ role }) => role === 'assistant').length;
    const content = promptOf(body.messages[start]);
    const script = content.endsWith('Write the summary.') ? ['A summary.'] : this.scripts.get(content);
    const scripted = typeof script === 'function' ? script : script[index];
    const step = typeof scripted === 'function' ? await scripted(body, response) : scripted;
    if (!response.writableEnded) await streamStep(step, response);
  }

  async runTool(run, response) {
    this.toolRuns.push(run);
    response.on('close', () => (run.aborted = !response.writableEnded));
    try {
      const handler = this.handlers[run.name] ?? (() => `${run.name} done`);
      response.end(JSON.stringify({ result: await handler(run.args, run) }));
    } catch (error) {
      response.end(JSON.stringify({ error: error.message }));
    }
  }
}

/** What was typed, without the files before it. */
function promptOf({ content }) {
  const text = typeof content === 'string' ? content : (content.at(-1).text ?? '');
  return text.split('[End of the file]\n\n').at(-1);
}

const isUser = (message) =>
  message.role === 'user' && !promptOf(message).startsWith('[These images are from');

async function streamStep(step, response) {
  const {
    text = '',
    calls = [],
    reasoning,
    hold,
    more = '',
  } = typeof step === 'string' ? { text: step } : Array.isArray(step) ? { calls: step } : step;
  const send = (chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  const sendDelta = (delta, finish_reason = null) => send({ choices: [{ index: 0, delta, finish_reason }] });
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const write = (words) => words.match(/\s*\S+\s*/g)?.forEach((content) => sendDelta({ content }));
  if (reasoning) sendDelta({ reasoning_content: reasoning });
  write(text);
  // `more` is a text that follows the hold, or an async iterable of texts.
  await hold;
  for await (const words of typeof more === 'string' ? [more] : more) write(words);
  calls.forEach(({ id, name, args }, index) => {
    const argumentsText = typeof args === 'string' ? args : JSON.stringify(args);
    sendDelta({
      tool_calls: [{ index, id, type: 'function', function: { name, arguments: argumentsText } }],
    });
  });
  sendDelta({}, calls.length > 0 ? 'tool_calls' : 'stop');
  send({ choices: [], usage: { prompt_tokens: 10, completion_tokens: 5 } });
  response.end('data: [DONE]\n\n');
}

/**
 * The source of a config module whose model and tools are a World's. `tools` gives each tool's options;
 * `ignoresSignal` among them makes one that does. `extra` is source text that may change `config`.
 */
export function configSource(worldUrl, { tools = {}, agents = { default: {} }, extra = '', ...engine }) {
  return `
    const world = ${JSON.stringify(worldUrl)};
    const tool = (name, { ignoresSignal, ...options }) => options.wait === 'client' ? options : ({
      description: 'The ' + name + ' tool',
      ...options,
      async execute(args, { signal, ...context }) {
        const body = JSON.stringify({ name, args, pid: process.pid, ...context });
        const response = await fetch(world + '/tool', { method: 'POST', body, signal: ignoresSignal ? undefined : signal });
        const { result, error } = await response.json();
        if (error !== undefined) throw new Error(error);
        return result;
      },
    });
    const mapValues = (object, map) => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(key, value)]));
    const model = { provider: 'openai-compatible', name: 'scripted', baseURL: world + '/v1' };
    const config = {
      ...${JSON.stringify(engine)},
      agents: mapValues(${JSON.stringify(agents)}, (_, agent) => ({ model, tools: mapValues(${JSON.stringify(tools)}, tool), ...agent })),
    };
    ${extra}
    export default config;
  `;
}
