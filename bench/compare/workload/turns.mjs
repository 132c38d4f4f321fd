// The turns that every side runs. A message names its kind and its number, from which the model knows what to say.
import { memoize } from 'es-toolkit';
import { drawing, prose, records, words } from './made-up.mjs';

export const PROVIDERS = {
  anthropic: { title: 'Anthropic', model: 'claude-sonnet-4-5' },
  openai: { title: 'OpenAI Responses', model: 'gpt-4.1' },
  google: { title: 'Gemini', model: 'gemini-2.5-flash' },
  'openai-compatible': { title: 'Chat Completions', model: 'open-weights' },
};

/** Each result has this once, by which the model counts them. */
export const RESULT_MARK = 'warehouse_report';
export const DIFFERENT_RESULTS = 500;

const draw = drawing(2);
const field = (type, rest) => ({ type, description: words(draw, 8), ...rest });
const report = memoize((order) => ({ kind: RESULT_MARK, order, items: records(drawing(order), 3000) }));

const SUPPORT_DESK = {
  instructions: prose(draw, 6000),
  tools: Array.from({ length: 20 }, (_, index) => ({
    name: `desk_tool_${index}`,
    description: prose(draw, 200),
    parameters: {
      type: 'object',
      properties: {
        order: field('integer'),
        reason: field('string'),
        region: field('string', { enum: ['eu', 'us', 'asia'] }),
        fields: field('array', { items: { type: 'string' } }),
      },
      required: ['order', 'reason'],
    },
    execute: ({ order }) => report(order),
  })),
};

const TINY = {
  tools: ['stock', 'price', 'shipping'].map((name) => ({
    name,
    description: name,
    parameters: {
      type: 'object',
      properties: { order: { type: 'integer' }, reason: { type: 'string' } },
      required: ['order'],
    },
    execute: () => `${RESULT_MARK}: ${'The warehouse has answered. '.repeat(8)}`.slice(0, 200),
  })),
};

export const AGENTS = { desk: SUPPORT_DESK, tiny: TINY };

const REAL = { agent: 'desk', rounds: 3, calls: 2, chunks: 150, chunkMs: 12, turnsEach: 4 };

/** A kind with no `chunkMs` gets each answer in one packet. */
export const KINDS = {
  real: REAL,
  /** Warms a side up on the real turn's code. */
  hurried: { ...REAL, chunkMs: 1 },
  /** Fills a log. Its conversations are long, and their requests do not have all of their history. */
  filler: { ...REAL, chunkMs: undefined, mayLackHistory: true },
  /** A reply with no call before it. */
  plain: { ...REAL, rounds: 0, chunks: 10 },
  instant: { agent: 'tiny', rounds: 1, calls: 3, chunks: 4, turnsEach: 5 },
};

export const QUESTION_MARK = 'Question of the kind ';

export const question = (kind, number) => `${QUESTION_MARK}${kind}, number ${number}: ${words(draw, 15)}?`;

/** `text` begins at the question's mark. */
export function readQuestion(text) {
  const [, kind, number] = /^(\w+), number (\d+)/.exec(text.slice(QUESTION_MARK.length));
  return { kind: KINDS[kind], number: Number(number) };
}
