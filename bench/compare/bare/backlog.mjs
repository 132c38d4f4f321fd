// The bare projector on a backlog. It folds one batch while PostgreSQL writes the one before.
import { timed } from '../drive.mjs';
import { withLog } from '../threadlog.mjs';
import { project } from './projector.mjs';
import { openTables } from './rows.mjs';

const { env, events } = JSON.parse(process.argv[2]);

const db = await openTables(env.DATABASE_URL);
const elapsed = await withLog(env, (log) => timed(() => project(log, db, events)));
process.send((events * 1000) / elapsed);
