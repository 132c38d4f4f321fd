import { existsSync, writeFileSync } from 'node:fs';
import type { Command } from 'commander';
import { printResult } from '../output';

const TYPESCRIPT_FILE = 'threadlog.config.ts';
const JAVASCRIPT_FILE = 'threadlog.config.mjs';
const TEST_FILE = 'threadlog.test.mjs';

/** It imports only types, so it also loads in a folder where the package is not installed. */
function starter(isTypeScript: boolean): string {
  return `${isTypeScript ? "import type { Config } from 'threadlog';" : '// @ts-check'}

${isTypeScript ? '' : "/** @type {import('threadlog').Config} */\n"}export default {
  agents: {
    default: {
      // Any Chat Completions server. The default is Ollama on this machine; .env can name another.
      model: {
        provider: 'openai-compatible',
        name: process.env.MODEL_NAME ?? 'qwen3',
        baseURL: process.env.MODEL_BASE_URL ?? 'http://127.0.0.1:11434/v1',
        apiKey: process.env.MODEL_API_KEY,
      },
      instructions: 'You are a helpful assistant. Use your tools where they help.',
      tools: {
        current_time: {
          description: 'The current date and time in UTC',
          idempotent: true, // It may run again after a crash.
          execute: () => new Date().toISOString(),
        },
        refund: {
          description: 'Refund an order',
          parameters: { type: 'object', properties: { order: { type: 'string' } }, required: ['order'] },
          approval: true, // It waits for a person.
          execute: ({ order }) => \`Order \${order} would be refunded here.\`,
        },
      },
    },
  },
}${isTypeScript ? ' satisfies Config' : ''};
`;
}

/** It names the config by its path, since Node 20 cannot import TypeScript. */
function starterTest(configFile: string): string {
  return `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testAgent } from 'threadlog/testing';

const config = new URL('./${configFile}', import.meta.url);

test('a refund runs only once it is approved', async (t) => {
  // These steps stand in for the model. The tools really run.
  const model = [{ calls: [['refund', { order: '7' }]] }, { text: 'Done.' }];
  const chat = await testAgent(config, { model });
  t.after(() => chat.close());

  const asked = await chat.send('Refund order 7');
  assert.equal(asked.calls[0].status, 'paused');

  const { calls, response } = await chat.approve(asked.gates[0].id);
  assert.equal(calls[0].output, 'Order 7 would be refunded here.');
  assert.equal(response, 'Done.');
});
`;
}

export function addCommands(program: Command): void {
  program
    .command('init')
    .option('--js', `write ${JAVASCRIPT_FILE} instead of ${TYPESCRIPT_FILE}`)
    .action(async ({ js }: { js?: boolean }) => {
      const existing = [TYPESCRIPT_FILE, JAVASCRIPT_FILE].find((file) => existsSync(file));
      if (existing) throw new Error(`${existing} already exists. Edit it, or move it away first.`);
      const file = js ? JAVASCRIPT_FILE : TYPESCRIPT_FILE;
      writeFileSync(file, starter(!js), { flag: 'wx' });
      const test_file = existsSync(TEST_FILE) ? null : TEST_FILE;
      if (test_file) writeFileSync(test_file, starterTest(file), { flag: 'wx' });
      await printResult({ file, test_file }, () =>
        [
          `Wrote ${file}. Choose its model, then run \`threadlog up --watch\`.`,
          test_file
            ? `Wrote ${test_file}. With threadlog installed here, \`node --test\` runs it.`
            : `${TEST_FILE} already exists, and is unchanged.`,
        ].join('\n'),
      );
    });
}
