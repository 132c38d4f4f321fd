import type { QueryRunner } from 'typeorm';

/** `IF EXISTS`, because a table that was dropped by hand is noticed only after the migrations have run. */
export class AddCustomers {
  name = 'AddCustomers1798329600000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      ALTER TABLE IF EXISTS conversation_heads ADD tenant text, ADD hidden boolean NOT NULL DEFAULT false;
      ALTER TABLE IF EXISTS turns ADD public_error text;
      ALTER TABLE IF EXISTS tool_executions ADD public_error text;
      ALTER TABLE IF EXISTS gates ADD approvers text[], ADD reason text;

      CREATE TABLE erased_spend (
        id uuid PRIMARY KEY,
        conversation_id uuid NOT NULL,
        user_id text NOT NULL,
        provider text NOT NULL,
        model text NOT NULL,
        steps bigint NOT NULL,
        input_tokens bigint NOT NULL,
        output_tokens bigint NOT NULL,
        cache_read_tokens bigint NOT NULL,
        cache_write_tokens bigint NOT NULL,
        cost_usd numeric,
        created_at timestamptz NOT NULL
      );
      CREATE INDEX idx_erased_spend_conversation ON erased_spend (conversation_id);
      CREATE INDEX idx_erased_spend_time ON erased_spend (created_at);
    `);
  }
}
