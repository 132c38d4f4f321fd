import type { QueryRunner } from 'typeorm';
import { hasTables } from './has-tables';

/** No earlier event is a copy, so there is nothing to fill in. */
export class AddForks {
  name = 'AddForks1799107200002';

  async up(runner: QueryRunner): Promise<void> {
    if (!(await hasTables(runner, ['model_steps', 'tool_executions']))) return;
    await runner.query(`
      ALTER TABLE model_steps ADD is_copy boolean NOT NULL DEFAULT false;
      ALTER TABLE tool_executions ADD is_copy boolean NOT NULL DEFAULT false;
    `);
  }
}
