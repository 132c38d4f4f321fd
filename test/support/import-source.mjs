import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createJiti } from 'jiti';

const libs = join(import.meta.dirname, '../../libs');
const alias = Object.fromEntries(
  readdirSync(libs).map((lib) => [`@threadlog/${lib}`, join(libs, lib, 'src/index.ts')]),
);
const jiti = createJiti(import.meta.url, { alias, fsCache: false, interopDefault: false });

/** Imports a TypeScript file of the tests or benchmarks, for a script that runs without Jest. */
export const importSource = (url) => jiti.import(url.href);
