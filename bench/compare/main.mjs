import { spawnSync } from 'node:child_process';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { mapValues } from 'es-toolkit';
import { capacity } from './measures/capacity.mjs';
import { instantTurn } from './measures/instant-turn.mjs';
import { realTurn } from './measures/real-turn.mjs';
import { waits } from './measures/waits.mjs';
import { withRig } from './rig.mjs';
import { PROVIDERS } from './workload/turns.mjs';

const MEASURES = { real: realTurn, capacity, instant: instantTurn, waits };

const someOf = (flag, choices) =>
  new Option(flag).choices(Object.keys(choices)).default(Object.keys(choices), 'all');

const program = new Command('npm run bench --')
  .description('Measures Threadlog beside its peers. Set PROFILE_DIR for a CPU profile of each service.')
  .addOption(someOf('--only <measures...>', MEASURES))
  .addOption(someOf('--providers <names...>', PROVIDERS))
  .option('--no-peers', 'measures Threadlog alone')
  .option('--json', 'prints one JSON document')
  .parse();
const flags = program.opts();

function installPeers() {
  if (parseInt(process.versions.node) < 22)
    program.error('Restate needs Node 22 or later. Use that, or --no-peers.');
  const npm = (command, stdio) =>
    spawnSync('npm', [command], { cwd: join(import.meta.dirname, '..'), stdio });
  const areInstalled = npm('ls', 'ignore').status === 0;
  if (!areInstalled && npm('ci', ['ignore', 2, 2]).status !== 0) process.exit(1);
}

const rounded = (number) => Number(number.toPrecision(3));

/** A result that needs a peer which did not run is left out. */
function judged({ title, figures, results = [] }) {
  const judge = ({ value, atLeast, atMost, name }) => {
    const hasAim = (atLeast ?? atMost) !== undefined;
    const met = hasAim ? value >= (atLeast ?? -Infinity) && value <= (atMost ?? Infinity) : undefined;
    return { name, value: rounded(value), atLeast, atMost, met };
  };
  const known = results.filter(({ value }) => !Number.isNaN(value));
  return { title, figures: mapValues(figures, rounded), results: known.map(judge) };
}

function render({ title, figures, results }) {
  const line = ({ name, value, atLeast, atMost, met }) => {
    const aim = atLeast === undefined ? `at most ${atMost}` : `at least ${atLeast}`;
    return `  ${value} ${name}${met === undefined ? '' : `; the aim is ${aim}: ${met ? 'met' : 'NOT MET'}`}`;
  };
  const named = Object.entries(figures).map(([name, figure]) => `${name} ${figure}`);
  return [title, `  ${named.join(' | ')}`, ...results.map(line)].join('\n');
}

if (flags.peers) installPeers();
const machine = `${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`;
const rows = [];
if (!flags.json) console.log(machine);
for (const name of flags.only) {
  console.error(`Measuring ${name}, ${Math.round(process.uptime())} s into the run…`);
  const measure = (rig) => MEASURES[name]({ ...rig, withPeers: flags.peers, providers: flags.providers });
  const measured = (await withRig(measure)).map(judged);
  rows.push(...measured);
  if (!flags.json) console.log(measured.map(render).join('\n'));
}
const seconds = Math.round(process.uptime());
console.log(flags.json ? JSON.stringify({ machine, seconds, rows }, null, 2) : `It took ${seconds} s.`);
