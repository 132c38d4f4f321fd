import { execFileSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import pg from 'pg';
import { atRate, percentile, playerOf, timed } from '../drive.mjs';
import { sideBySide } from '../side-by-side.mjs';
import { withThreadlog } from '../threadlog.mjs';

/**
 * Linux writes the log's pages out when they are 30 s old, and PostgreSQL's syncs wait behind them.
 * A much shorter run would end before that, and hide those stalls.
 */
const SECONDS = 75;
const PLAIN_COMMITS_PER_SECOND = 40;

/** The floor: the ms that each commit of one small row takes. No row that is synced can be visible sooner. */
async function plainCommits(connectionString, seconds) {
  const client = new pg.Client({ connectionString, pipeline: true });
  await client.connect();
  try {
    await client.query('CREATE TABLE IF NOT EXISTS plain_commits (n integer)');
    const turn = () => timed(() => client.query('INSERT INTO plain_commits VALUES (1)'));
    return await atRate({ newConversation() {}, turn }, PLAIN_COMMITS_PER_SECOND, seconds);
  } finally {
    await client.end();
  }
}

export const visibility = (rig, scale) =>
  withThreadlog(rig, async ({ side, env }) => {
    const { ours } = await sideBySide({ ours: playerOf(side('http'), 32) }, scale);
    const rows = [];
    for (const [name, rate] of Object.entries({
      '80 turns/s': 80,
      'half the peak': ours.turnsPerSecond / 2,
    })) {
      // What the load before has left unwritten is not this rate's doing.
      execFileSync('sync', ['--file-system', tmpdir()]);
      const [delays, floor] = await Promise.all([
        atRate(side('http'), rate, SECONDS * scale),
        plainCommits(env.DATABASE_URL, SECONDS * scale),
      ]);
      rows.push({
        title: `ThreadCompleted to visible row at ${name}, p99`,
        figures: {
          'turns/s': rate,
          'p50, ms': percentile(delays, 0.5),
          'the slowest, ms': percentile(delays, 1),
          "the floor: a plain commit's p99, ms": percentile(floor, 0.99),
          'its slowest, ms': percentile(floor, 1),
        },
        value: percentile(delays, 0.99),
        unit: 'ms',
        atMost: 50,
      });
    }
    return rows;
  });
