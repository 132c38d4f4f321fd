import { Command, InvalidArgumentError, Option } from 'commander';
import { importSource } from '../support/import-source.mjs';
import { KNOWN_FAULTS, libsWithFault } from './known-faults.mjs';

const TURNS_PER_RUN = 1000;

function wholeNumber(text) {
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number.');
}

const options = new Command('npm run sim --')
  .description(
    `Simulates runs of ${TURNS_PER_RUN} turns, each with the next seed, until one breaks an invariant.`,
  )
  .option('--seed <n>', 'of the first run', wholeNumber, 1)
  .option('--seconds <n>', 'begin no run after this long', wholeNumber, 60)
  .addOption(
    new Option('--turns <n>', 'end after so many turns, however long that takes')
      .argParser(wholeNumber)
      .conflicts('seconds'),
  )
  .addOption(
    new Option('--break <fault>', 'put a known fault into a copy of the source').choices(
      Object.keys(KNOWN_FAULTS),
    ),
  )
  .parse()
  .opts();

const { simulate } = await importSource(
  new URL('simulation.ts', import.meta.url),
  options.break && libsWithFault(options.break),
);

const totals = {};
let { seed } = options;
const hasTimeLeft = () => performance.now() < options.seconds * 1000;
const fail = (why) => {
  const fault = options.break ? ` --break ${options.break}` : '';
  console.log(`${why}\nRepeat it with: npm run sim -- --seed ${seed} --turns 1${fault}`);
  process.exit(1);
};
process.on('uncaughtException', (error) => fail(error.stack));

do {
  const { figures, faults, violations, digest } = await simulate({ seed, turns: TURNS_PER_RUN });
  if (violations.length > 0) fail(describe(violations[0]));
  const faultCount = Object.values(faults).reduce((sum, count) => sum + count);
  const counts = {
    runs: 1,
    ...figures,
    faults: faultCount,
    ...Object.fromEntries(Object.entries(faults).map(([kind, count]) => [`  ${kind}`, count])),
  };
  for (const [name, count] of Object.entries(counts)) totals[name] = (totals[name] ?? 0) + count;
  if (seed === options.seed) console.log(`Seed ${seed} gives the log ${digest().slice(0, 16)}.`);
  seed++;
} while (options.turns === undefined ? hasTimeLeft() : totals.turns < options.turns);

for (const [name, total] of Object.entries(totals)) console.log(name.padEnd(36) + String(total).padStart(10));
console.log(`No violation, in seeds ${options.seed} to ${seed - 1}.`);

function describe({ kind, conversationId, detail, events }) {
  const lines = events.map(({ event: { version, time, type, data } }) => {
    const about = [
      data.content,
      data.call_id,
      data.action_name,
      data.step,
      data.to,
      data.steers && 'as a steer',
      data.reason,
      data.resolution,
      data.engine_id,
    ];
    return `  v${version} ${time.slice(11, 23)} ${type} ${about.filter(Boolean).join(' ')}`;
  });
  return [
    ...lines,
    `Violation: ${[kind, detail, conversationId && `conversation ${conversationId}`].filter(Boolean).join('; ')}`,
  ].join('\n');
}
