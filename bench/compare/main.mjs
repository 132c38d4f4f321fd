import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { backlog } from './measures/backlog.mjs';
import { coldConversation, historyPage, longConversation, memory, storage } from './measures/growth.mjs';
import { bystander, engines } from './measures/instances.mjs';
import { streamed } from './measures/streamed.mjs';
import { alone, inProcess, overHttp } from './measures/turns.mjs';
import { visibility } from './measures/visibility.mjs';
import { withRig } from './rig.mjs';

const MEASURES = {
  http: overHttp,
  'in-process': inProcess,
  alone,
  backlog,
  storage,
  long: longConversation,
  history: historyPage,
  visibility,
  memory,
  engines,
  streamed,
  cold: coldConversation,
  bystander,
};

function fraction(text) {
  if (Number(text) >= 0.05 && Number(text) <= 1) return Number(text);
  throw new InvalidArgumentError('It must be from 0.05 to 1.');
}

const flags = new Command('npm run bench --')
  .description('Measures Threadlog beside its peers. Set PROFILE_DIR for a CPU profile of each service.')
  .addOption(
    new Option('--only <measures...>').choices(Object.keys(MEASURES)).default(Object.keys(MEASURES), 'all'),
  )
  .option('--scale <fraction>', 'shortens every measure', fraction, 1)
  .option('--no-peers', 'leaves LangGraph and Emmett out')
  .option('--json', 'prints one JSON document')
  .parse()
  .opts();

const peersDir = join(import.meta.dirname, '..');
if (flags.peers && !existsSync(join(peersDir, 'node_modules'))) {
  if (spawnSync('npm', ['ci'], { cwd: peersDir, stdio: ['ignore', 2, 2] }).status !== 0) process.exit(1);
}

const round = (number) => (Number.isFinite(number) ? Number(number.toPrecision(3)) : null);

function judged({ figures, value, ...row }) {
  const isKnown = Number.isFinite(value) && Object.keys(figures).length > 1;
  return {
    ...row,
    figures: Object.fromEntries(Object.entries(figures).map(([name, figure]) => [name, round(figure)])),
    value: isKnown ? round(value) : null,
    met:
      isKnown && (row.atLeast ?? row.atMost)
        ? value >= (row.atLeast ?? 0) && value <= (row.atMost ?? Infinity)
        : null,
  };
}

function render({ title, figures, value, unit, atLeast, atMost, met }) {
  const target = atLeast === undefined ? `at most ${atMost}` : `at least ${atLeast}`;
  const verdict = met === null ? '' : `; the aim is ${target}: ${met ? 'met' : 'NOT MET'}`;
  return [
    title,
    ...Object.entries(figures).map(
      ([name, figure]) => `  ${name.padEnd(42)}${String(figure ?? '-').padStart(8)}`,
    ),
    ...(value === null ? [] : [`  ${value} ${unit}${verdict}`]),
  ].join('\n');
}

const machine = `${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`;
const rows = [];
if (!flags.json) console.log(machine);
for (const name of flags.only) {
  console.error(`Measuring ${name}…`);
  const measured = (
    await withRig((rig) => MEASURES[name]({ ...rig, withPeers: flags.peers }, flags.scale))
  ).map(judged);
  rows.push(...measured);
  if (!flags.json) console.log(measured.map(render).join('\n'));
}
if (flags.json) console.log(JSON.stringify({ machine, scale: flags.scale, rows }, null, 2));
