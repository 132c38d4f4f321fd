// threadlog project examples/cost-per-user/cost-per-user.mjs
// psql "$DATABASE_URL" -c 'TABLE cost_per_user'
import { defineProjection } from 'threadlog';

export default defineProjection({
  name: 'cost-per-user',
  // A row for each conversation, so that erasing one takes its share out, just as a replay would.
  tables: {
    conversation_costs: `
      conversation_id uuid PRIMARY KEY,
      user_id text NOT NULL,
      tokens bigint NOT NULL,
      cost_usd numeric NOT NULL`,
  },
  setup: `
    CREATE OR REPLACE VIEW cost_per_user AS
    SELECT user_id, sum(tokens) AS tokens, sum(cost_usd) AS cost_usd FROM conversation_costs GROUP BY user_id`,
  on: {
    async StepCompleted({ subject, userid, data: { usage, cost_usd } }, sql) {
      await sql.query(
        `INSERT INTO conversation_costs AS sums VALUES ($1, $2, $3, $4)
         ON CONFLICT (conversation_id) DO UPDATE
         SET tokens = sums.tokens + excluded.tokens, cost_usd = sums.cost_usd + excluded.cost_usd`,
        [subject, userid, usage.input_tokens + usage.output_tokens, cost_usd ?? 0],
      );
    },
  },
});
