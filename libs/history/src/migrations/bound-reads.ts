import type { QueryRunner } from 'typeorm';
import { hasTables } from './has-tables';

/** Indexes that lead to one person's rows, and to the gates that one tenant's approvers may decide. */
export class BoundReads {
  name = 'BoundReads1799020800000';

  async up(runner: QueryRunner): Promise<void> {
    if (!(await hasTables(runner, ['conversation_heads', 'gates', 'erased_spend']))) return;
    await runner.query(`
      CREATE INDEX idx_conversation_heads_person ON conversation_heads (user_id, tenant);
      DROP INDEX IF EXISTS idx_conversation_heads_user;

      ALTER TABLE gates ADD tenant text;
      UPDATE gates SET tenant = h.tenant FROM conversation_heads h
        WHERE h.conversation_id = gates.conversation_id AND h.tenant IS NOT NULL;
      CREATE INDEX idx_gates_open_person ON gates (user_id, tenant) WHERE resolution IS NULL;
      CREATE INDEX idx_gates_open_tenant ON gates (tenant) WHERE resolution IS NULL AND approvers IS NOT NULL;
    `);
  }
}
