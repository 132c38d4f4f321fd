import type { QueryRunner } from 'typeorm';

/** A table that was dropped by hand is noticed after the migrations, and then all are made anew from the log. */
export async function hasTables(runner: QueryRunner, names: string[]): Promise<boolean> {
  const [{ whole }] = (await runner.query(
    'SELECT bool_and(to_regclass(name) IS NOT NULL) AS whole FROM unnest($1::text[]) name',
    [names],
  )) as [{ whole: boolean }];
  return whole;
}
