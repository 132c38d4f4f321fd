// One service of the bare pipeline, which measures what the design costs with none of Threadlog's own logic:
// three processes make a turn's requests, checked and guarded appends, deliveries and rows, and nothing else.
import { NatsLog } from '../../../dist/libs/log-nats/src/index.js';

const { NATS_URL: natsUrl, THREADLOG_NAMESPACE: namespace } = process.env;
const { start } = await import(`./${process.argv[2]}.mjs`);
const url = await start(await NatsLog.open({ natsUrl, namespace, replicas: 1 }));
console.error(JSON.stringify({ msg: 'Listening', url }));
