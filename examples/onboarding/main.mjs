// Runs a durable tool, steers its turn, and downloads its file. It needs no key, and throws its data away.
//   npm run example:onboarding
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { GatewayClient } from 'threadlog/client';
import { startThreadlog } from 'threadlog/embed';
import config from './threadlog.config.mjs';

const [ASK, STEER] = ['Onboard acme', 'Skip the EU region'];

const LINES = {
  ToolStepStarted: ({ step, sleeps_until }) =>
    `  ${step}: ${sleeps_until ? `until ${sleeps_until}` : 'started'}`,
  ToolStepCompleted: ({ step }) => `  ${step}: done`,
  MessageJoined: ({ content }) => `  joined the turn: ${content}`,
  ThreadCompleted: ({ response }) => response,
};

async function onboard(client, signal) {
  console.log(`> ${ASK}`);
  const { thread_id: threadId, message_id: turnId } = await client.start(ASK);
  const onProgress = ({ value }) => console.log(`  progress: ${value.done} of ${value.of}`);
  const files = [];
  for await (const { event } of client.live(threadId, { turnId, onProgress, signal })) {
    const { type, data } = event ?? {};
    if (type in LINES) console.log(LINES[type](data));
    if (type === 'ToolStepStarted' && data.step === 'reserve') {
      console.log(`> ${STEER}`);
      await client.send(STEER, { threadId, mode: 'steer' });
    }
    if (type === 'FileAttached') files.push(data.file);
    if (type === 'ThreadFailed') throw new Error(data.error);
  }
  for (const { id, filename } of files) {
    const download = await client.file(threadId, id);
    console.log(`\nDownloaded ${filename}:\n${await download.text()}`);
  }
}

process.env.ONBOARDING_WAIT ??= '2s';
console.log(`The tool's wait of two days is ${process.env.ONBOARDING_WAIT} here, by ONBOARDING_WAIT.`);

const stopping = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stopping.abort());
const [dataDir, token] = [mkdtempSync(join(tmpdir(), 'threadlog-onboarding-')), randomUUID()];
const env = { NATS_URL: '', DATABASE_URL: '', THREADLOG_DATA_DIR: dataDir, THREADLOG_TOKEN: token };
let threadlog;
try {
  threadlog = await startThreadlog({ config, env, host: '127.0.0.1', port: 0 });
  await onboard(new GatewayClient({ url: threadlog.url, token }), stopping.signal);
} finally {
  await threadlog?.close();
  rmSync(dataDir, { recursive: true, force: true });
}
