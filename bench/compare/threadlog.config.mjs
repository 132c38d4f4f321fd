import { ARGUMENTS, OUTPUT, PARAMETERS, REPLY_PIECES, TOOL_NAMES } from './turn.mjs';

const usage = { inputTokens: { total: 100 }, outputTokens: { total: 50 } };
const finish = (unified) => ({ type: 'finish', usage, finishReason: { unified, raw: unified } });
const replyParts = [...REPLY_PIECES.map((delta) => ({ type: 'text-delta', id: '0', delta })), finish('stop')];
let steps = 0;
const callParts = (step = ++steps) => [
  ...TOOL_NAMES.map((toolName, index) => ({
    type: 'tool-call',
    toolCallId: `call_${index}_${step}`,
    toolName,
    input: ARGUMENTS,
  })),
  finish('tool-calls'),
];

const inProcess = {
  specificationVersion: 'v3',
  provider: 'bench',
  modelId: 'instant',
  supportedUrls: {},
  async doStream({ prompt }) {
    const start = (controller) => {
      for (const part of prompt.at(-1).role === 'tool' ? replyParts : callParts()) controller.enqueue(part);
      controller.close();
    };
    return { stream: new ReadableStream({ start }) };
  },
};

const tools = Object.fromEntries(
  TOOL_NAMES.map((name) => [name, { description: name, parameters: PARAMETERS, execute: () => OUTPUT }]),
);
const price = { input: 3, output: 15 };

export default {
  agents: {
    http: {
      model: { provider: 'openai-compatible', name: 'instant', baseURL: process.env.MODEL_URL },
      tools,
      price,
    },
    'in-process': { model: inProcess, tools, price },
    capped: { model: inProcess, tools, price, maxContextMessages: 40 },
  },
};
