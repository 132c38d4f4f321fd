// Compares the built v1 rules with a file of {cases: [{name, rows, turns}], previews: [{name, input, …}]}.
import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';

function stop(status, message) {
  console.error(message);
  process.exit(status);
}

function readVectors(file) {
  try {
    const { cases, previews } = JSON.parse(readFileSync(file, 'utf8'));
    if (!cases?.length || !previews?.length) throw new Error('it needs lists of "cases" and "previews"');
    return { cases, previews };
  } catch (error) {
    return stop(1, `Cannot read vectors from ${file}: ${error.message}`);
  }
}

function check(label, vectors, expectedOf, actualOf) {
  let agreeing = 0;
  for (const vector of vectors) {
    const [expected, actual] = [expectedOf(vector), actualOf(vector)];
    if (isDeepStrictEqual(actual, expected)) {
      agreeing++;
    } else {
      console.error(`${vector.name} differs`);
      console.error(`  expected ${JSON.stringify(expected)}\n  actual   ${JSON.stringify(actual)}`);
      process.exitCode = 1;
    }
  }
  console.log(`${label}: ${agreeing} of ${vectors.length} agree`);
}

if (process.argv.length !== 3) stop(2, 'Usage: node scripts/check-v1-vectors.mjs FILE');
const { cases, previews } = readVectors(process.argv[2]);
const { buildTurns, cut, enginePreview } = await import('../dist/libs/history/src/v1/index.js').catch(
  (error) => stop(1, `Cannot load the built code: ${error.message}\nRun "npm run build" first.`),
);

check(
  'cases',
  cases,
  ({ turns }) => turns,
  ({ rows }) => buildTurns(rows),
);
check(
  'previews',
  previews,
  (vector) => ({ engine: vector.preview, classic: vector.preview_classic }),
  ({ input }) => ({ engine: enginePreview(input), classic: cut(input, 500) }),
);
