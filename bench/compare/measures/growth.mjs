import { drive, percentile, timed } from '../drive.mjs';
import { tableBytes } from '../rig.mjs';
import { logInfo, withThreadlog } from '../threadlog.mjs';
import { langGraphDatabase } from './langgraph.mjs';

const MB = 1e6;

async function conversationOf({ newConversation, turn }, turns) {
  const conversation = await newConversation();
  for (let done = 0; done < turns; done++) await turn(conversation);
  return conversation;
}

export async function storage(rig, scale) {
  const turns = Math.ceil(200 * scale);
  const ours = await withThreadlog(rig, async ({ side, env, sql }) => {
    await conversationOf(side('in-process'), turns);
    const tables = (await tableBytes(env.DATABASE_URL)) / MB;
    await sql('VACUUM FULL');
    return {
      log: (await logInfo(env)).bytes / MB,
      tables,
      compacted: (await tableBytes(env.DATABASE_URL)) / MB,
    };
  });
  const peer = async (isDelta) =>
    rig.withPeers ? (await tableBytes(await langGraphDatabase(rig, { turns, isDelta }))) / MB : NaN;
  const [plain, delta] = [await peer(false), await peer(true)];
  const figures = {
    'Threadlog, log': ours.log,
    'Threadlog, tables': ours.tables,
    'the same tables, compacted': ours.compacted,
    LangGraph: plain,
    'LangGraph, delta mode': delta,
  };
  return [
    {
      title: `MB stored for one conversation of ${turns} turns`,
      figures,
      value: (ours.log + ours.tables) / delta,
      unit: '× the delta mode',
      atMost: 1,
    },
  ];
}

/** The two kinds of turn alternate, so that they meet the same warm process and the same noise. */
export const longConversation = (rig, scale) =>
  withThreadlog(rig, async ({ side }) => {
    const capped = side('capped');
    const length = Math.ceil(1000 * scale);
    const long = await conversationOf(capped, length - 1);
    const [early, late] = [[], []];
    while (late.length < 50) {
      const short = await conversationOf(capped, 9);
      early.push(await timed(() => capped.turn(short)));
      late.push(await timed(() => capped.turn(long)));
    }
    const [tenth, last] = [percentile(early, 0.5), percentile(late, 0.5)];
    const figures = { 'turn 10': tenth, [`turn ${length}`]: last };
    return [
      {
        title: 'Median ms of a late turn, context capped at 40 messages',
        figures,
        value: last / tenth,
        unit: '× turn 10',
        atMost: 2,
      },
    ];
  });

/** The engine is new, and has warmed up on other conversations. The next turn of each finds it in the cache. */
export const coldConversation = (rig, scale) =>
  withThreadlog(rig, async ({ side, services, startAnother }) => {
    const capped = side('capped');
    const length = Math.ceil(1000 * scale);
    const long = await Promise.all(Array.from({ length: 5 }, () => conversationOf(capped, length)));
    await services.engine.stop();
    await startAnother('engine');
    await drive(capped, 32, (done) => done < 1000 * scale);
    const [cold, warm] = [[], []];
    for (const conversation of long) {
      cold.push(await timed(() => capped.turn(conversation)));
      warm.push(await timed(() => capped.turn(conversation)));
    }
    const figures = { 'the first': percentile(cold, 0.5), 'the next': percentile(warm, 0.5) };
    return [{ title: `Median ms of a turn on a cold conversation of ${length} turns`, figures }];
  });

/** Real conversations are read. A tenth of the added rows go into one of them, and the rest into others. */
export const historyPage = (rig, scale) =>
  withThreadlog(rig, async ({ side, request, sql }) => {
    const read = await Promise.all(Array.from({ length: 32 }, () => conversationOf(side('in-process'), 20)));
    await sql('DROP TRIGGER notify_reply ON conversation_messages');
    const p95At = async (rows) => {
      const [{ count }] = await sql('SELECT count(*)::int FROM conversation_messages');
      await sql(
        `WITH others AS (
           INSERT INTO conversations (id, channel, user_id)
           SELECT md5('other' || n)::uuid, 'gateway', 'admin' FROM generate_series($1::int / 30, $2::int / 30) n ON CONFLICT DO NOTHING
         ), sample AS (SELECT DISTINCT ON (role) role, content FROM conversation_messages WHERE conversation_id = $3)
         INSERT INTO conversation_messages
         SELECT gen_random_uuid(), CASE WHEN n / 30 % 10 = 0 THEN $3 ELSE md5('other' || n / 30)::uuid END, role, content,
                timestamptz '2020-01-01' + n * interval '1 second'
         FROM generate_series($1::int, $2::int - 1) n JOIN sample ON role = (ARRAY['user', 'tool_calls', 'assistant'])[n % 3 + 1]`,
        [count, rows, read[0]],
      );
      await sql('VACUUM ANALYZE');
      await sql('CHECKPOINT');
      const times = [];
      // Every other page is the long conversation's, from somewhere in its past.
      for (let page = 0; page < 3000; page++) {
        const before = new Date(Date.UTC(2020, 0, 1) + ((page * 7919) % rows) * 1000).toISOString();
        const query = page % 2 ? `${read[0]}&before=${before}` : read[(page >> 1) % read.length];
        times.push(await timed(() => request('GET', `/api/chat/history?thread_id=${query}`)));
      }
      return percentile(times.slice(1500), 0.95);
    };
    const [few, many] = [100_000, 1_000_000].map((rows) => Math.ceil(rows * scale));
    const figures = { [`${few} rows`]: await p95At(few), [`${many} rows`]: await p95At(many) };
    const [small, large] = Object.values(figures);
    return [
      {
        title: 'History page p95, ms',
        figures,
        value: large / small,
        unit: '× with ten times the rows',
        atMost: 1.5,
      },
    ];
  });

export const memory = (rig, scale) =>
  withThreadlog(rig, async ({ side, services }) => {
    const turns = Math.ceil(50_000 * scale);
    const samples = Object.fromEntries(Object.keys(services).map((name) => [name, []]));
    for (let part = 0; part < 50; part++) {
      await drive(side('http'), 32, (done) => done < turns / 50);
      for (const [name, service] of Object.entries(services))
        samples[name].push((await service.metric('process_resident_memory_bytes')) / MB);
    }
    return Object.entries(samples).map(([name, sizes]) => ({
      title: `Resident memory of the ${name} over ${turns} turns`,
      figures: Object.fromEntries(
        [1, 2, 3, 4, 5].map((fifth) => [
          `most in fifth ${fifth}`,
          Math.max(...sizes.slice(fifth * 10 - 10, fifth * 10)),
        ]),
      ),
      value: Math.max(...sizes),
      unit: 'MB',
      atMost: 300,
    }));
  });
