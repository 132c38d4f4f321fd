import { availableParallelism, freemem } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { personKey } from '@threadlog/events';
import type { ToolConfig } from '@threadlog/sdk';
import { currentTurn } from '../core/messages';
import type { ToolResult } from '../core/messages';
import type { Model } from './model';

const NOTICE = 'This is the offline demo agent: no real model is involved, but its tools really run.';

const object = (properties: Record<string, object>) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
});
export const demoTools = (notes = new Map<string, number>()): Record<string, ToolConfig> => ({
  echo: {
    description: 'Returns its text',
    parameters: object({ text: { type: 'string' } }),
    idempotent: true,
    execute: ({ text }) => text,
  },
  count_words: {
    description: 'Counts the words of a text',
    parameters: object({ text: { type: 'string' } }),
    idempotent: true,
    execute: ({ text }) => ({ words: String(text).match(/\S+/g)?.length ?? 0 }),
  },
  machine_status: {
    description: "Samples this machine's free memory for half a second",
    idempotent: true,
    execute: async (_args, { signal }) => {
      const before = freemem();
      await sleep(500, null, { signal });
      return { cores: availableParallelism(), free_mib: Math.round((before + freemem()) / 2 / 2 ** 20) };
    },
  },
  divide: {
    description: 'Divides one whole number by another',
    parameters: object({ dividend: { type: 'integer' }, divisor: { type: 'integer' } }),
    idempotent: true,
    execute: ({ dividend, divisor }) => String(BigInt(Number(dividend)) / BigInt(Number(divisor))),
  },
  save_note: {
    description: "Counts a note in the demo's memory",
    parameters: object({ note: { type: 'string' } }),
    approval: true,
    execute: (_args, context) => {
      const user = personKey(context);
      notes.set(user, (notes.get(user) ?? 0) + 1);
      return { saved: true, notes_since_start: notes.get(user) };
    },
  },
});

type Call = [name: string, args: object];

/** The calls of each step that a prompt leads to. */
function script(prompt: string): Call[][] {
  const echoed = /^echo\s+(.*)$/is.exec(prompt.trim())?.[1];
  if (echoed !== undefined) return [[['echo', { text: echoed }]]];
  return [
    [
      ['count_words', { text: prompt }],
      ['machine_status', {}],
      ['divide', { dividend: 1, divisor: 0 }],
    ],
    [['save_note', { note: prompt }]],
  ];
}

function summary(results: ToolResult[]): string {
  const lines = results.map(
    ({ name, text, isError }) => `- \`${name}\` ${isError ? 'failed' : 'returned'}: ${text}`,
  );
  return `${lines.join('\n')}\n\n${NOTICE}`;
}

export const demoModel: Model = {
  provider: 'demo',
  name: 'no-real-model',
  isScripted: true,
  mediaTypes: ['image/*', 'application/pdf'],
  complete({ messages, onDelta }) {
    const [first, ...rest] = currentTurn(messages);
    const prompt = first?.role === 'user' ? first.text : '';
    const steps = rest.filter((message) => message.role === 'tool');
    const calls = (script(prompt)[steps.length] ?? []).map(([action_name, args], index) => ({
      id: `demo_${messages.length}_${index}`,
      action_name,
      arguments_text: JSON.stringify(args),
    }));
    const text = calls.length > 0 ? '' : summary(steps.flatMap((step) => step.results));
    for (const line of text.split(/(?<=\n)/, 100)) onDelta('text', line);
    return Promise.resolve({ text, reasoning: [], calls, bills: [] });
  },
};
