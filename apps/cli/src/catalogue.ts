import type { Command } from 'commander';

export interface CommandModule {
  group: string;
  /** Only the module of the command that runs is loaded, so a client does not wait for Nest and TypeORM. */
  load: () => Promise<(program: Command) => void>;
  /** By name: the line in `threadlog --help`, and then examples. */
  commands: Record<string, [summary: string, ...examples: string[]]>;
}

const RUN = 'Run:';
const TALK = 'Talk to a gateway:';
const MOVE = 'Move history:';
const OPERATE = 'Operate:';

// `default` is the whole of a CommonJS module.
export const CATALOGUE: CommandModule[] = [
  {
    group: RUN,
    load: async () => (await import('./commands/init.js')).default.addInit,
    commands: { init: ['write a starter config', 'init', 'init --js'] },
  },
  {
    group: RUN,
    load: async () => (await import('./commands/up.js')).default.addUp,
    commands: { up: ['run everything, with local servers unless their URLs are set', 'up'] },
  },
  {
    group: RUN,
    load: async () => (await import('./commands/services.js')).default.addServices,
    commands: {
      engine: ['run agent threads and append their events', 'engine'],
      projector: ['build the history tables from the log', 'projector'],
      gateway: ['serve the HTTP API and the console', 'gateway'],
    },
  },
  {
    group: TALK,
    load: async () => (await import('./commands/send.js')).default.addSend,
    commands: {
      send: ['send a message and stream the reply', 'send "Refund order 7"', 'send --new --json "Hello"'],
      stop: ['stop the running thread of a conversation', 'stop'],
    },
  },
  {
    group: TALK,
    load: async () => (await import('./commands/history.js')).default.addHistory,
    commands: { history: ["print a conversation's turns and calls", 'history', 'history ID --limit 200'] },
  },
  {
    group: TALK,
    load: async () => (await import('./commands/gates.js')).default.addGateCommands,
    commands: {
      gates: ['list the calls that wait for approval', 'gates'],
      approve: ['let a waiting call run', 'approve ID', 'approve ID --always'],
      deny: ['refuse a waiting call', 'deny ID'],
    },
  },
  {
    group: MOVE,
    load: async () => (await import('./commands/import.js')).default.addImport,
    commands: {
      import: [
        'bring in transcripts, or a v1 database',
        'import chats.jsonl --user ada',
        'import run.json --messages-path result.history',
        'import --from-v1 postgres://reader@127.0.0.1:5432/v1',
      ],
    },
  },
  {
    group: MOVE,
    load: async () => (await import('./commands/export.js')).default.addExport,
    commands: {
      export: [
        'print a conversation as a transcript or as events',
        'export ID > chat.json',
        'export ID --format anthropic',
      ],
    },
  },
  {
    group: OPERATE,
    load: async () => (await import('./commands/events.js')).default.addEvents,
    commands: { events: ['print events as JSON lines', 'events --type ActionFailed --follow'] },
  },
  {
    group: OPERATE,
    load: async () => (await import('./commands/status.js')).default.addStatus,
    commands: { status: ['show log size, projector lag, open gates and quarantine', 'status --json'] },
  },
  {
    group: OPERATE,
    load: async () => (await import('./commands/operations.js')).default.addOperations,
    commands: {
      project: ['keep your own tables up to date from the log', 'project costs.mjs'],
      rebuild: ['replay the log, and make the tables match it', 'rebuild'],
      verify: ['compare the tables with the log', 'verify'],
      backup: ['copy the log to a folder', 'backup backups/monday'],
      restore: ['fill an empty log from a backup', 'restore backups/monday'],
      erase: ['remove a conversation for good', 'erase ID'],
    },
  },
  {
    group: OPERATE,
    load: async () => (await import('./commands/dead-letters.js')).default.addDeadLetters,
    commands: {
      'dead-letters': ['list or retry events that a subscriber gave up on', 'dead-letters list'],
      subscribers: ["list or remove subscribers' stored positions", 'subscribers list'],
    },
  },
  {
    group: OPERATE,
    load: async () => (await import('./commands/tokens.js')).default.addTokens,
    commands: { token: ["create, list and revoke users' tokens", 'token create ada', 'token revoke ID'] },
  },
];
