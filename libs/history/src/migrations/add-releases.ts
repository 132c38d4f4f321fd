import type { QueryRunner } from 'typeorm';

/** No earlier event has a release or metadata, so there is nothing to fill in. */
export class AddReleases {
  name = 'AddReleases1799107200000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      ALTER TABLE IF EXISTS turns ADD release text, ADD metadata text;
      ALTER TABLE IF EXISTS model_steps ADD release text;
      ALTER TABLE IF EXISTS tool_executions ADD release text;
      ALTER TABLE IF EXISTS estimated_spend ADD release text;
    `);
  }
}
