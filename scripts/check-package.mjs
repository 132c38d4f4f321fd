// Packs the package, and checks its manifest and types with publint and attw.
// With --install it also installs the tarball, and the last commit from git, each in an empty folder, and uses them.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { ROOT } from './build.mjs';
import { withServices } from './with-services.mjs';

const { install } = parseArgs({ options: { install: { type: 'boolean' } } }).values;

// Without the settings of the npm that runs this script, as in a user's shell.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache))/.test(name)),
);
const exec = (cwd, program, ...args) => execFileSync(program, args, { cwd, env, stdio: ['ignore', 2, 2] });
const tool = (name) => join(ROOT, 'node_modules/.bin', name);

const USES_SDK = `
  import { defineConfig, GatewayClient } from 'threadlog';
  import * as client from 'threadlog/client';
  import { startThreadlog } from 'threadlog/embed';
  import * as nest from 'threadlog/nest';
  import { testAgent, type TestTurn } from 'threadlog/testing';
  const chat = testAgent('threadlog.config.ts', { model: [{ calls: [['current_time']] }, 'Late.'] });
  void chat.then((opened) => opened.send('Time?')).then(({ response }: TestTurn) => {
    if (response !== 'Late.') throw new Error('testAgent gave no reply.');
  });
  const same: typeof GatewayClient = client.GatewayClient;
  if (same !== GatewayClient || !defineConfig || !startThreadlog || Object.keys(nest).length === 0) throw new Error('An export is missing.');`;

/** With strict library checks, and no types but Node's. */
function compileAndRun(cwd) {
  for (const file of ['sdk.mts', 'sdk.cts']) writeFileSync(join(cwd, file), USES_SDK);
  const options = '--strict --skipLibCheck false --module node20 --target es2023 --types node --outDir out';
  exec(cwd, tool('tsc'), ...options.split(' '), 'sdk.mts', 'sdk.cts', 'threadlog.config.ts');
  for (const file of ['out/sdk.mjs', 'out/sdk.cjs']) exec(cwd, process.execPath, file);
}

/** On local servers, with the demo agent. The process must end by itself. */
const EMBEDS = `
  import assert from 'node:assert/strict';
  import { startThreadlog } from 'threadlog/embed';
  const threadlog = await startThreadlog();
  const as = { user: 'ada', tenant: 'acme' };
  const turn = await threadlog.run('echo hello', { as });
  assert.deepEqual([turn.state, turn.calls[0].name], ['completed', 'echo']);
  const body = JSON.stringify({ id: 'chat', messages: [{ id: '1', role: 'user', parts: [{ type: 'text', text: 'echo hello' }] }] });
  const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body };
  const response = await threadlog.fetch(new Request('http://app/api/ai-sdk/chat', init), { as });
  assert.match(await response.text(), /text-delta/);
  await threadlog.close();`;

const testIn = (imports) => `${imports}
  test('a gate', async () => {
    const refund = { approval: true, execute: ({ order }) => ({ order }) };
    const config = { agents: { default: { model: { provider: 'anthropic', name: 'any' }, tools: { refund } } } };
    for (const given of [config, 'threadlog.config.ts']) {
      const chat = await testAgent(given, { model: [{ calls: [['refund', { order: '7' }]] }, { text: 'Done.' }] });
      const { gates } = await chat.send('Refund order 7');
      expect(gates[0].arguments).toStrictEqual({ order: '7' });
      expect((await chat.approve(gates[0].id)).response).toBe('Done.');
      await chat.close();
    }
  });`;

/** Each as it comes, with no config of its own. */
function testInEachRunner(cwd) {
  exec(cwd, process.execPath, '--test', 'threadlog.test.mjs');
  writeFileSync(join(cwd, 'in-jest.test.js'), testIn("const { testAgent } = require('threadlog/testing');"));
  exec(cwd, join(cwd, 'node_modules/.bin/jest'), 'in-jest');
  const imports = "import { expect, test } from 'vitest'; import { testAgent } from 'threadlog/testing';";
  writeFileSync(join(cwd, 'in-vitest.test.mjs'), testIn(imports));
  exec(cwd, join(cwd, 'node_modules/.bin/vitest'), 'run', 'in-vitest');
}

async function tryInstalled(name, cwd, source) {
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'package.json'), '{ "private": true }');
  exec(
    cwd,
    'npm',
    'install',
    '--no-audit',
    '--no-fund',
    '--prefer-offline',
    source,
    '@types/node@20',
    'jest@30',
    'vitest@4',
  );
  const bin = realpathSync(join(cwd, 'node_modules/.bin/threadlog'));
  await withServices(
    async ({ run, get }) => {
      const page = await (await get('/')).text();
      const script = /<script[^>]* src="\.?([^"]+)"/.exec(page)?.[1];
      assert.ok(script, 'The console page has no script.');
      assert.match((await get(script)).headers.get('content-type'), /javascript/);
      const turn = JSON.parse(run('send', '--json', 'echo hello'));
      assert.deepEqual(
        [turn.state, turn.tool_calls[0].name, turn.tool_calls[0].has_result],
        ['Completed', 'echo', true],
      );
    },
    { bin, cwd },
  );
  writeFileSync(join(cwd, 'embeds.mjs'), EMBEDS);
  exec(cwd, process.execPath, 'embeds.mjs');
  exec(cwd, bin, 'init');
  compileAndRun(cwd);
  testInEachRunner(cwd);
  await withServices(async ({ get }) => get('/readyz'), { bin, cwd });
  console.log(
    `${name}: served the console and a turn with a tool call, also embedded; the SDK and init's config compile and load; testAgent passes in node:test, Jest and Vitest`,
  );
}

const scratch = mkdtempSync(join(tmpdir(), 'threadlog-package-'));
try {
  exec(ROOT, 'npm', 'pack', '--loglevel=warn', '--pack-destination', scratch);
  const tarball = join(scratch, readdirSync(scratch)[0]);
  exec(ROOT, tool('publint'), 'run', '--strict', tarball);
  exec(ROOT, tool('attw'), tarball);
  if (install) {
    await tryInstalled('npm pack', join(scratch, 'packed'), tarball);
    await tryInstalled('git+file', join(scratch, 'cloned'), `git+${pathToFileURL(realpathSync(ROOT))}`);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
