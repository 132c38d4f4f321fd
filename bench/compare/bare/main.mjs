// One service of the bare pipeline, which measures what the design costs with none of Threadlog's own work:
// three processes make a turn's requests, guarded appends, deliveries and rows, and nothing else.
import { createServer } from 'node:http';
import { EventLog } from '../../../dist/libs/event-log/src/index.js';

const { NATS_URL: natsUrl, THREADLOG_NAMESPACE: namespace } = process.env;
const { start } = await import(`./${process.argv[2]}.mjs`);
const answer = await start(await EventLog.open({ natsUrl, namespace, replicas: 1 }));

const server = createServer((request, response) => {
  let body = '';
  request.on('data', (chunk) => (body += chunk));
  request.on('end', async () => response.end(JSON.stringify(await answer(request.url, body))));
});
server.listen(0, '127.0.0.1', () =>
  console.error(JSON.stringify({ msg: 'Listening', url: `http://127.0.0.1:${server.address().port}` })),
);
