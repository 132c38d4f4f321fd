import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadAgents } from './load-agents';

const dir = mkdtempSync(join(tmpdir(), 'threadlog-config-'));
afterAll(() => rmSync(dir, { recursive: true }));

const model = { provider: 'openai-compatible', name: 'house-model', baseURL: 'http://127.0.0.1:1' };
const price = { input: 1, output: 1 };
let files = 0;

function load(agents, settings) {
  const file = join(dir, `${files++}.json`);
  writeFileSync(file, JSON.stringify({ agents, ...settings }));
  return loadAgents({ THREADLOG_CONFIG: file });
}

test.each([
  [
    { a: { model, budgetUsd: 1 } },
    'agents.a.budgetUsd: the price of the model "house-model" is unknown; set agents.a.price',
  ],
  [{ a: { model, price, budgetUsd: 1, members: ['a', 'b'] }, b: { model } }, 'set agents.b.price'],
  [{ a: { model, members: ['constructor'] } }, 'agents.a.members: there is no agent "constructor"'],
  [{ a: { model, members: ['a', 'a'] } }, '"a" is already the name of a tool or member'],
  [
    { a: { model: { provider: 'anthropic', name: 'claude' } } },
    'agents.a.model: there is no key; set ANTHROPIC_API_KEY',
  ],
  [{ a: { model: { provider: 'antropic' } } }, 'expected the provider anthropic'],
  [{ a: { model: { doStream: 1, specificationVersion: 'v2' } } }, 'made for AI SDK 6'],
  [{ a: { model, mcpServers: { files: { args: [] } } } }, 'agents.a.mcpServers.files: give either command'],
  [{ a: { model, output: { type: 'thing' } } }, 'agents.a.output: '],
])('a mistake in a config is named (%#)', async (agents, message) => {
  await expect(load(agents)).rejects.toThrow(message);
});

test('redaction covers a configured key, unless it is switched off', async () => {
  const agents = { a: { model: { ...model, apiKey: 'a-configured-key' } } };
  expect((await load(agents)).redact('a-configured-key')).toBe('[REDACTED]');
  expect((await load(agents, { redact: false })).redact('a-configured-key')).toBe('a-configured-key');
});
