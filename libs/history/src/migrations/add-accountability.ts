import type { QueryRunner } from 'typeorm';

/** No stored event has these facts, so there is nothing to fill in. */
export class AddAccountability {
  name = 'AddAccountability1798502400000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      ALTER TABLE IF EXISTS turns ADD sent_by text;

      CREATE TABLE always_withdrawals (
        conversation_id uuid NOT NULL,
        id uuid NOT NULL,
        withdrawn_by text NOT NULL,
        created_at timestamptz NOT NULL,
        PRIMARY KEY (conversation_id, id)
      );

      CREATE TABLE cut_steps (
        id uuid PRIMARY KEY,
        conversation_id uuid NOT NULL,
        turn_id uuid NOT NULL,
        agent text NOT NULL,
        reasoning text,
        created_at timestamptz NOT NULL
      );
      CREATE INDEX idx_cut_steps_conversation ON cut_steps (conversation_id, created_at);
    `);
  }
}
