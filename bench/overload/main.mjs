// Puts each kind of overload on a fresh installation, and prints what it costs. It reads /proc, so it needs Linux.
//   node bench/overload/main.mjs [--only queue,calls]
import { parseArgs } from 'node:util';
import { importSource } from '../../test/support/import-source.mjs';

const { values } = parseArgs({ options: { only: { type: 'string' } } });
const { LOADS } = await importSource(new URL('loads.ts', import.meta.url));
const { measure } = await importSource(new URL('measure.ts', import.meta.url));

const names = values.only?.split(',') ?? Object.keys(LOADS);
if (names.some((name) => !Object.hasOwn(LOADS, name))) {
  console.error(`--only takes some of: ${Object.keys(LOADS).join(', ')}.`);
  process.exit(2);
}
for (const name of names) console.log(JSON.stringify({ load: name, ...(await measure(LOADS[name])) }));
process.exit();
