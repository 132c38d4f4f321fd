#!/usr/bin/env node
import 'reflect-metadata';
import { CommanderError } from 'commander';
import { messageOf } from '@threadlog/service';
import { flushOutput, say } from './output';
import { createProgram } from './program';

async function main(): Promise<void> {
  try {
    await createProgram().parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
    else {
      say(`threadlog: ${messageOf(error)}`);
      process.exitCode = 1;
    }
  }
  await flushOutput();
  // A config module or a tool may have left timers and sockets open.
  process.exit();
}

void main();
