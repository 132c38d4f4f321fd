// Lists what the built-in rules would redact in a folder's text files. It prints real secrets too, if there are any.
//   node scripts/check-redaction.mjs node_modules
import { isUtf8 } from 'node:buffer';
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { importSource } from '../test/support/import-source.mjs';

const SHOWN = { before: 40, removed: 60, after: 20 };

const [folder] = process.argv.slice(2);
if (!folder) {
  console.error('Usage: node scripts/check-redaction.mjs FOLDER');
  process.exit(2);
}
const { findSecrets } = await importSource(new URL('../libs/redaction/src/find-secrets.ts', import.meta.url));

function describe(text, { start, end }) {
  const before = text.slice(Math.max(0, start - SHOWN.before), start);
  const removed = text.slice(start, Math.min(end, start + SHOWN.removed));
  return JSON.stringify(`${before}«${removed}»${text.slice(end, end + SHOWN.after)}`);
}

const totals = { files: 0, bytes: 0, changedFiles: 0, findings: 0 };
for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
  if (!entry.isFile()) continue;
  const file = join(entry.parentPath, entry.name);
  const bytes = readFileSync(file);
  if (bytes.includes(0) || !isUtf8(bytes)) continue;
  const text = bytes.toString();
  const found = findSecrets(text);
  for (const span of found) console.log(`${relative(folder, file)}: ${describe(text, span)}`);
  totals.files++;
  totals.bytes += bytes.length;
  totals.findings += found.length;
  if (found.length > 0) totals.changedFiles++;
}
console.log(
  `${totals.findings} findings in ${totals.changedFiles} of ${totals.files} text files (${Math.round(totals.bytes / 1e6)} MB).`,
);
