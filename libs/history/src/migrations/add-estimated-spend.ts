import type { QueryRunner } from 'typeorm';

/** No earlier event has an estimate, so the table begins empty. */
export class AddEstimatedSpend {
  name = 'AddEstimatedSpend1799020800002';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE estimated_spend (
        id uuid PRIMARY KEY,
        conversation_id uuid NOT NULL,
        user_id text NOT NULL,
        provider text NOT NULL,
        model text NOT NULL,
        cost_usd numeric NOT NULL,
        created_at timestamptz NOT NULL
      );
      CREATE INDEX idx_estimated_spend_conversation ON estimated_spend (conversation_id);
      CREATE INDEX idx_estimated_spend_time ON estimated_spend (created_at);
    `);
  }
}
