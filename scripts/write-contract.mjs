// Writes docs/contract from the event definitions. Build first.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const { contractFiles } = createRequire(import.meta.url)('../dist/libs/events/src');
const directory = new URL('../docs/contract/', import.meta.url);
const files = Object.entries(contractFiles());

rmSync(directory, { recursive: true, force: true });
mkdirSync(new URL('events', directory), { recursive: true });
for (const [path, document] of files) {
  writeFileSync(new URL(path, directory), `${JSON.stringify(document, null, 2)}\n`);
}
console.error(`Wrote ${files.length} files to docs/contract.`);
