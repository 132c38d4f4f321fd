import { parseArgs } from 'node:util';
import { importSource } from '../support/import-source.mjs';

const flag = (fallback) => ({ type: 'string', default: fallback });
const {
  values: { only, ...values },
} = parseArgs({ options: { only: flag(''), turns: flag('2000'), faults: flag('48'), seed: flag('1') } });
for (const [name, value] of Object.entries(values)) {
  if (/^\d+$/.test(value)) continue;
  console.error(`--${name} must be a whole number.`);
  process.exit(2);
}

const { runChaos } = await importSource(new URL('chaos.ts', import.meta.url));

const options = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, Number(value)]));
// The servers have process groups of their own, so they must be stopped in order.
const stopping = new AbortController();
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => stopping.abort());
const { figures, violations, errors } = await runChaos({
  ...options,
  only,
  signal: stopping.signal,
  report: console.error,
});
for (const [name, figure] of Object.entries({ ...figures, ...violations }))
  console.log(name.padEnd(52) + String(figure).padStart(8));
for (const error of errors) console.log(error);
process.exit(errors.length > 0 || Object.values(violations).some(Boolean) ? 1 : 0);
