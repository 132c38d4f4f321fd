// Runs before anything is installed, so it imports only Node's own modules.
import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build, isBuilt, ROOT, runOrExit } from './build.mjs';

function checkNodeVersion() {
  const [major, minor] = process.versions.node.split('.').map(Number);
  if (major > 20 || (major === 20 && minor >= 19)) return;
  console.error(
    `Threadlog needs Node.js 20.19 or later, and this is ${process.version}. Install a newer one.`,
  );
  process.exit(1);
}

const packagesIn = (lockFile) => JSON.parse(readFileSync(lockFile, 'utf8')).packages;

function isInstalled() {
  const modules = join(ROOT, 'node_modules');
  // A linked folder belongs to another checkout, and "npm ci" would empty it.
  if (lstatSync(modules, { throwIfNoEntry: false })?.isSymbolicLink()) return true;
  // npm writes this record last, so an interrupted install has none.
  const record = join(modules, '.package-lock.json');
  if (!existsSync(record)) return false;
  const installed = packagesIn(record);
  const locked = packagesIn(join(ROOT, 'package-lock.json'));
  return (
    Object.entries(installed).every(([path, { version }]) => locked[path]?.version === version) &&
    Object.entries(locked).every(([path, { optional }]) => path === '' || optional || path in installed)
  );
}

checkNodeVersion();
if (!isInstalled()) {
  console.error('Installing dependencies…');
  // The build needs the dev dependencies even when NODE_ENV is production.
  runOrExit('npm ci', 'npm', ['ci', '--include=dev', '--no-audit', '--no-fund']);
}
if (!isBuilt()) build();
