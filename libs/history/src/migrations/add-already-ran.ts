import type { QueryRunner } from 'typeorm';

/** No stored event has this fact, so there is nothing to fill in. */
export class AddAlreadyRan {
  name = 'AddAlreadyRan1798848000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE IF EXISTS gates ADD already_ran text');
  }
}
