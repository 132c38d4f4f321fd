import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createJiti } from 'jiti';

/** Imports a TypeScript file of the tests or benchmarks, for a script that runs without Jest. */
export function importSource(url, libs = join(import.meta.dirname, '../../libs')) {
  const alias = Object.fromEntries(
    readdirSync(libs).map((lib) => [`@threadlog/${lib}`, join(libs, lib, 'src')]),
  );
  return createJiti(import.meta.url, { alias, interopDefault: false }).import(url.href);
}
