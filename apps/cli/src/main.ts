#!/usr/bin/env node
import 'reflect-metadata';
import { runCommand } from './run-command';

// A config module or a tool may have left timers and sockets open.
void runCommand(process.argv.slice(2)).then(() => process.exit());
