import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { CATALOGUE } from './catalogue';
import { format, printable } from './output';

type CommandModule = { addCommands: (program: Command) => void };

const PACKAGE_FILE = join(__dirname, '../../../../package.json');

const examples = (lines: string[]) => `\nExamples:\n${lines.map((line) => `  threadlog ${line}`).join('\n')}`;

/** The program for one command line. If that names no command, they are all there only to be listed. */
export async function createProgram(args: readonly string[]): Promise<Command> {
  const { version } = JSON.parse(readFileSync(PACKAGE_FILE, 'utf8')) as { version: string };
  const program = new Command('threadlog')
    .description('A durable runtime for LLM agents whose tool-call history can be trusted.')
    .version(version)
    .option('--json', 'print one JSON document on stdout')
    .on('option:json', () => (format.isJson = true))
    .addHelpText('after', examples(['up', 'send "echo hello"', 'import chats.jsonl', 'send --help']))
    .addHelpText(
      'after',
      '\nSettings come from the environment and from .env. Exit status: 0 success, 1 failure, 2 usage.',
    )
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text, write) => write(printable(text)) })
    .showHelpAfterError('Add --help for usage.')
    .exitOverride();

  const wanted = args.find((arg) => !arg.startsWith('-') && arg !== 'help');
  const modules = Object.entries(CATALOGUE).flatMap(([group, inGroup]) =>
    Object.entries(inGroup).map(([file, commands]) => ({ group, file, commands })),
  );
  const isListed = modules.some(({ commands }) => Object.hasOwn(commands, wanted ?? ''));
  for (const { group, file, commands } of modules) {
    program.commandsGroup(group);
    if (wanted === undefined) for (const name of Object.keys(commands)) program.command(name);
    else if (!isListed || Object.hasOwn(commands, wanted))
      ((await import(`./commands/${file}.js`)) as CommandModule).addCommands(program);
    for (const [name, [summary, ...lines]] of Object.entries(commands)) {
      const command = program.commands.find((added) => added.name() === name);
      if (!command) continue;
      command.summary(summary).description(command.description() || summary);
      command.addHelpText('after', examples(lines));
    }
  }
  return program.commandsGroup('Help:').helpCommand(true);
}
