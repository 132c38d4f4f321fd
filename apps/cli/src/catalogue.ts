/** The line in `threadlog --help`, and then examples. */
type Help = [summary: string, ...examples: string[]];

/**
 * By group in the help, by module in ./commands, and by name. Only the module of the command that runs is loaded,
 * so a client does not wait for Nest and TypeORM.
 */
export const CATALOGUE: Record<string, Record<string, Record<string, Help>>> = {
  'Run:': {
    init: { init: ['write a starter config and its test', 'init', 'init --js'] },
    up: { up: ['run all three services, with local servers unless their URLs are set', 'up', 'up --watch'] },
    services: {
      engine: ['run agent threads and append their events', 'engine'],
      projector: ['build the history tables from the log', 'projector'],
      gateway: ['serve the HTTP API and the console', 'gateway'],
    },
  },
  'Talk to a gateway:': {
    send: {
      send: [
        'send a message, stream the reply, and ask at each gate',
        'send "Refund order 7"',
        'send --new --json "Hello"',
      ],
      stop: ['stop the running thread of a conversation', 'stop'],
    },
    history: { history: ["print a conversation's turns and calls", 'history', 'history ID --limit 200'] },
    fork: {
      fork: ["copy a conversation's turns before one into a new conversation", 'fork ID --before TURN'],
    },
    gates: {
      gates: ['list the calls that wait for approval', 'gates'],
      approve: ['let a waiting call run', 'approve ID', 'approve ID --always'],
      deny: ['refuse a waiting call', 'deny ID', 'deny ID --reason "Already refunded"'],
    },
  },
  'Examine:': {
    replay: {
      replay: [
        'run past turns with another config, and report what changes',
        'replay --config next.config.ts --limit 200 --report replay.html',
        'replay --config next.config.ts --since 7d --negative-feedback',
        'replay --config next.config.ts --fail-on calls --max-cost 5 --json',
        'replay --cases cases.jsonl --config next.ts --judge judge.ts --fail-on worse',
      ],
    },
    cases: {
      cases: [
        'write past turns as cases, which replay needs no server for',
        'cases export --negative-feedback > cases.jsonl',
        'cases export --from chats.jsonl > cases.jsonl',
      ],
    },
    check: {
      check: [
        'list the open gates and waiting calls that a config would break',
        'check --config next.config.ts',
        'check --config next.config.ts --json',
      ],
    },
    otel: { otel: ['export each turn as an OpenTelemetry trace', 'otel', 'otel --from beginning --content'] },
  },
  'Move history:': {
    import: {
      import: [
        'bring in transcripts, or a v1 database',
        'import chats.jsonl --user ada',
        'import run.json --messages-path result.history',
        'import --from-v1 postgres://reader@127.0.0.1:5432/v1',
      ],
    },
    export: {
      export: [
        'print a conversation as a transcript or as events',
        'export ID > chat.json',
        'export ID --format anthropic',
      ],
    },
  },
  'Operate:': {
    events: { events: ['print events as JSON lines', 'events --type ActionFailed --follow'] },
    status: { status: ['show log size, projector lag, open gates and quarantine', 'status --json'] },
    projections: {
      project: ['keep your own tables up to date from the log', 'project costs.mjs'],
      rebuild: ['replay the log, and make the tables match it', 'rebuild'],
      verify: ['compare the tables with the log', 'verify'],
    },
    backup: {
      backup: ['copy the log to a folder', 'backup backups/monday'],
      restore: ['fill an empty log from a backup', 'restore backups/monday'],
    },
    held: {
      held: [
        'list or release the threads that were open when the log lost its end',
        'held',
        'held release ID',
      ],
    },
    erase: {
      erase: [
        "remove a conversation, a user's data or old conversations for good",
        'erase ID',
        'erase --user ada --tenant acme',
        'erase --older-than 90d --dry-run',
      ],
    },
    'dead-letters': {
      'dead-letters': ['list or retry events that a subscriber gave up on', 'dead-letters list'],
      subscribers: ["list or remove subscribers' stored positions", 'subscribers list'],
    },
    tokens: { token: ["create, list and revoke users' tokens", 'token create ada', 'token revoke ID'] },
  },
};
