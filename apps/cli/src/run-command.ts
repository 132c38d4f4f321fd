import { readFileSync, statSync } from 'node:fs';
import { CommanderError } from 'commander';
import { parse, populate } from 'dotenv';
import { flushOutput, say } from './output';
import { createProgram } from './program';

/** Carries out one command line, and leaves its exit status in `process.exitCode`. */
export async function runCommand(args: string[]): Promise<void> {
  try {
    // Python users keep a folder of this name. Variables that are already set win.
    if (statSync('.env', { throwIfNoEntry: false })?.isFile())
      populate(process.env, parse(readFileSync('.env')));
    await (await createProgram(args)).parseAsync(args, { from: 'user' });
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
    else {
      say(`threadlog: ${(error instanceof Error && error.message) || String(error)}`);
      process.exitCode = 1;
    }
  }
  await flushOutput();
}
