import type { QueryRunner } from 'typeorm';
import { hasTables } from './has-tables';

/** No earlier event has steps, attachments, steers, jobs or assignments, so there is nothing to fill in. */
export class AddLongWork {
  name = 'AddLongWork1799107200001';

  async up(runner: QueryRunner): Promise<void> {
    if (!(await hasTables(runner, ['conversation_heads', 'turns', 'tool_executions']))) return;
    await runner.query(`
      ALTER TABLE tool_executions ADD steps jsonb;

      ALTER TABLE turns ADD steers jsonb, ADD job jsonb, ADD replied_by text;
      CREATE INDEX idx_turns_steered ON turns (conversation_id) WHERE steers IS NOT NULL;

      ALTER TABLE conversation_heads ADD assigned_to text;
      CREATE INDEX idx_conversation_heads_assigned ON conversation_heads (assigned_to, tenant)
        WHERE assigned_to IS NOT NULL AND NOT hidden;

      CREATE TABLE attached_files (
        conversation_id uuid NOT NULL,
        id uuid NOT NULL,
        file jsonb NOT NULL,
        PRIMARY KEY (conversation_id, id)
      );
    `);
  }
}
