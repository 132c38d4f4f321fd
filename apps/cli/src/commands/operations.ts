import type { Command } from 'commander';
import { addBackupCommands } from './backup';
import { addErase } from './erase';
import { addProjectionCommands } from './projections';

export function addOperations(program: Command): void {
  addProjectionCommands(program);
  addBackupCommands(program);
  addErase(program);
}
