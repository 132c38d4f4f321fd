import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';

const LIBS = join(__dirname, '../../dist/libs');

const LIST_EXPORTS = `
  const [index] = process.argv.slice(1);
  const required = require(index);
  import(require('node:url').pathToFileURL(index)).then((imported) => {
    const names = Object.keys(required);
    const unusable = names.filter((name) => required[name] === undefined || imported[name] !== required[name]);
    console.log(JSON.stringify({ names, unusable }));
  });`;

// The build copies each index's values as it loads, so a circle of imports would leave one undefined for good.
test.each(readdirSync(LIBS))('every export of the built %s can be required and imported', async (lib) => {
  const index = join(LIBS, lib, 'src/index.js');
  const { stdout } = await promisify(execFile)(process.execPath, ['-e', LIST_EXPORTS, index]);
  const { names, unusable } = JSON.parse(stdout);
  expect(names).not.toEqual([]);
  expect(unusable).toEqual([]);
});
