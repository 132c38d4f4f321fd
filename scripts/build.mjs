import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';

const THIS_FILE = fileURLToPath(import.meta.url);
export const ROOT = join(dirname(THIS_FILE), '..');
const DIST = join(ROOT, 'dist');
const BIN = join(DIST, 'apps/cli/src/main.js');
const STAMP = join(DIST, '.build-stamp');
const CONFIG_FILES = [
  'package.json',
  'package-lock.json',
  'tsconfig.json',
  'nest-cli.json',
  'scripts/build.mjs',
];

/** Everything goes to stderr, because stdout belongs to the command that runs next. */
export function runOrExit(name, program, args) {
  const shell = process.platform === 'win32' && program === 'npm';
  const { status, error } = spawnSync(program, args, { cwd: ROOT, stdio: ['ignore', 2, 2], shell });
  if (status === 0) return;
  console.error(
    `"${name}" failed${error ? `: ${error.message}` : ''}. Correct the error and run this again.`,
  );
  process.exit(1);
}

function filesUnder(dir) {
  return readdirSync(dir, { withFileTypes: true }).flatMap((entry) => {
    if (entry.name === 'node_modules' || entry.name === 'dist' || entry.name.startsWith('.')) return [];
    return entry.isDirectory() ? filesUnder(join(dir, entry.name)) : [join(dir, entry.name)];
  });
}

/** Of names and contents, since times show neither a deleted file nor an older copy put back. */
function sourceFingerprint() {
  const sources = ['apps', 'libs'].flatMap((dir) => filesUnder(join(ROOT, dir)));
  const inputs = [...CONFIG_FILES.map((file) => join(ROOT, file)), ...sources];
  const hash = createHash('sha256');
  for (const file of inputs.filter((path) => !path.endsWith('.test.ts')).sort()) {
    hash.update(`\0${relative(ROOT, file)}\0`).update(readFileSync(file));
  }
  return hash.digest('hex');
}

export function isBuilt() {
  return existsSync(BIN) && existsSync(STAMP) && readFileSync(STAMP, 'utf8') === sourceFingerprint();
}

export function build() {
  console.error('Building…');
  // Taken first, so that an edit made during the build causes another.
  const fingerprint = sourceFingerprint();
  // The compiler never removes the output of a source file that is gone.
  rmSync(DIST, { recursive: true, force: true });
  runOrExit('nest build', process.execPath, [join(ROOT, 'node_modules/@nestjs/cli/bin/nest.js'), 'build']);
  runOrExit('vite build', process.execPath, [
    join(ROOT, 'node_modules/vite/bin/vite.js'),
    'build',
    'apps/console',
    '--logLevel=warn',
  ]);
  chmodSync(BIN, 0o755);
  writeFileSync(STAMP, fingerprint);
}

if (realpathSync(process.argv[1]) === THIS_FILE) build();
