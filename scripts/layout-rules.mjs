// What each folder of the source may import, as entries for ESLint.

/** By lib, the libs whose code it may load. Types may come from any. */
const LIBS = {
  events: [],
  redaction: [],
  turn: ['events'],
  transcripts: ['turn'],
  api: ['events', 'turn'],
  log: ['events'],
  'log-nats': ['events', 'log'],
  runtime: ['events', 'turn', 'redaction', 'transcripts', 'log'],
  service: ['events', 'redaction', 'log', 'log-nats'],
  testing: ['events', 'turn', 'log', 'runtime', 'service/environment', 'service/load-module'],
  sdk: ['events', 'api/client', 'log', 'log-nats', 'service/environment'],
  projection: ['events', 'log', 'log-nats', 'service'],
  history: [
    'events',
    'turn',
    'redaction',
    'transcripts',
    'api',
    'log',
    'log-nats',
    'service',
    'projection',
    'runtime/jobs',
    'runtime/missions',
  ],
};

/** The parts of a lib that are imported by themselves, so that a process need not load the rest. */
const ENTRY_POINTS = [
  'api/client',
  'api/client/transport',
  'history/erasure',
  'history/export',
  'history/transfer',
  'runtime/jobs',
  'runtime/missions',
  'sdk/nest',
  'service/environment',
  'service/host',
  'service/load-module',
  'testing/replay',
];

/** From the ground up. None imports one that comes after it. */
const RUNTIME_FOLDERS = ['core', 'missions', 'tools', 'models', 'mcp', 'agents', 'loop'];

export const NO_INTERNALS = {
  regex: '(^|/)internals?(/|$)',
  message: "Use a library's public interface.",
};

const otherApps = {
  group: ['@threadlog-apps/*'],
  message: 'Only the CLI and apps/embed compose apps. Share code through a lib.',
};
const commandLine = {
  regex: '^@threadlog-apps/cli(?!/(local-servers|data-folder|local-run)$)',
  message: "The rest of the CLI takes the process for its own, and this runs in a user's.",
};
const reachingIn = {
  regex: `^((\\.\\./)+([^./][^/]*/)+src(/|$)|@threadlog/(?!(${ENTRY_POINTS.join('|')})$)[^/]+/)`,
  message: 'Import a lib by its @threadlog/ name, or by one of its entry points.',
};
const nats = { regex: '^nats($|/)', message: 'Only libs/log-nats knows NATS.' };
const nest = {
  group: ['@nestjs/*', 'fastify', '@threadlog/service/host'],
  message: "Nest belongs in the apps, libs/service/src/host and the SDK's transport.",
};
const effects = {
  regex: '^(@ai-sdk/|pg$|typeorm$|node:(fs|net|http|timers)|@threadlog/(log-nats|service|projection))',
  message: 'Rules are pure functions. Effects belong at the edge.',
};
const beyondBrowsers = {
  regex: '^(node:|@threadlog/(?!turn$|api/client$))',
  allowTypeImports: true,
  message: 'This runs in a browser, so it takes only types from here.',
};
const validator = { regex: '^class-validator', message: 'What clients load stays free of class-validator.' };
const ownTimeAndChance = {
  regex: '^(node:timers|prom-client)',
  message: 'An engine knows only its ports. Use `clock` or `metrics`.',
};
const protocols = {
  regex: '/protocols/',
  message: 'Only the module imports a protocol. Share code below them.',
};
const otherProtocols = { regex: '^\\.\\./[^.]', message: 'A protocol does not build on another.' };
const routes = {
  regex: '^\\..*/api/',
  message: 'Routes build on conversations and feeds, and not the other way round.',
};

const otherLibs = (lib) => ({
  regex: `^@threadlog/(?!(${LIBS[lib].join('|')})(/|$))`,
  allowTypeImports: true,
  message: `libs/${lib} builds only on: ${LIBS[lib].join(', ') || 'nothing'}.`,
});

const foldersAbove = (folder) => ({
  regex: `^(\\.\\./)+(${[...RUNTIME_FOLDERS.slice(RUNTIME_FOLDERS.indexOf(folder) + 1), 'index'].join('|')})(/|$)`,
  message: `The runtime's folders build on each other in this order: ${RUNTIME_FOLDERS.join(', ')}.`,
});

/** Of two entries for a file the later one holds, so each names all that applies. */
const forbid = (files, ...patterns) => ({
  files: [files],
  rules: {
    '@typescript-eslint/no-restricted-imports': [
      'error',
      { patterns: [NO_INTERNALS, reachingIn, ...patterns] },
    ],
  },
});
const inApp = (folder, ...patterns) => forbid(`apps/${folder}/**/*.{ts,tsx}`, otherApps, nats, ...patterns);
const withNest = (lib, files, ...patterns) =>
  forbid(`libs/${lib}/src/${files}`, otherApps, otherLibs(lib), ...patterns);
const inLib = (lib, folder, ...patterns) =>
  withNest(lib, `${folder}**`, nest, ...(lib === 'log-nats' ? [] : [nats]), ...patterns);

export const layoutRules = () => [
  inApp('*/src'),
  forbid('apps/cli/src/**', nats),
  forbid('apps/embed/src/**', nats, commandLine),
  inApp('console/src', nest, effects, beyondBrowsers),
  inApp('gateway/src/protocols', otherProtocols),
  inApp('gateway/src/api', protocols),
  inApp('gateway/src/{auth,conversations,feeds,http}', protocols, routes),
  inApp('gateway/src/recording', protocols, routes, nest, effects),

  ...Object.keys(LIBS).map((lib) => inLib(lib, '', validator)),
  inLib('events', '', effects),
  inLib('api', '', effects),
  inLib('api', 'client/', effects, beyondBrowsers),
  inLib('turn', '', effects, beyondBrowsers),
  inLib('history', '{v1,rows}/', effects),
  inLib('service', 'settings/'),
  withNest('service', 'host/**', nats),
  withNest('sdk', 'nest.ts', nats),
  ...RUNTIME_FOLDERS.map((folder) => inLib('runtime', `${folder}/`, validator, foldersAbove(folder))),
  inLib('runtime', 'core/', validator, foldersAbove('core'), effects),
  inLib('runtime', 'loop/', validator, foldersAbove('loop'), ownTimeAndChance),
];
