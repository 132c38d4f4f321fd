import { Command } from 'commander';
import { addEvents } from './commands/events';
import { addGateCommands } from './commands/gates';
import { addHistory } from './commands/history';
import { addSend } from './commands/send';
import { addServices } from './commands/services';
import { addStatus } from './commands/status';
import { addDeadLetters } from './commands/dead-letters';
import { addOperations } from './commands/operations';
import { addTokens } from './commands/tokens';
import { addUp } from './commands/up';

const COMMANDS = [
  addUp,
  addServices,
  addSend,
  addHistory,
  addGateCommands,
  addEvents,
  addStatus,
  addOperations,
  addDeadLetters,
  addTokens,
];

export function createProgram(): Command {
  const program = new Command('threadlog')
    .description('A durable runtime for LLM agents whose tool-call history can be trusted.')
    .option('--json', 'print one JSON document on stdout')
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('Add --help for usage.')
    .exitOverride();
  for (const add of COMMANDS) add(program);
  return program;
}
