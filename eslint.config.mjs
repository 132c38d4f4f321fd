import js from '@eslint/js';
import reactHooks from 'eslint-plugin-react-hooks';
import globals from 'globals';
import typescript from 'typescript-eslint';

const TESTS = ['**/*.test.ts', 'test/**'];

const otherApps = {
  group: ['@threadlog-apps/*'],
  message: 'Only the CLI composes apps. Share code through a lib.',
};
const reachingIn = {
  regex: '^(\\.\\./)+([^./][^/]*/)+src(/|$)',
  message: 'Import a lib by its @threadlog/ name.',
};
const effects = {
  regex:
    '^(@nestjs/|@ai-sdk/|nats$|pg$|typeorm$|node:(fs|net|http)|@threadlog/(event-log|service|host|projection)$)',
  message: 'Rules are pure functions. Effects belong at the edge.',
};
const nest = {
  group: ['@nestjs/*', 'fastify', '@threadlog/host'],
  message: 'Nest belongs in the apps and libs/host.',
};
const beyondBrowsers = {
  regex: '^(node:|@threadlog/(?!turn$|client$|exact-numbers$))',
  allowTypeImports: true,
  message: 'This runs in a browser, so it takes only types from here.',
};
const protocols = {
  regex: '/protocols/',
  message: 'Only the module imports a protocol. Share code below them.',
};
const otherProtocols = { regex: '^\\.\\./[^.]', message: 'A protocol does not build on another.' };
const routes = {
  regex: '/api/',
  message: 'Routes build on conversations and feeds, and not the other way round.',
};
const forbid = (...patterns) => ({ '@typescript-eslint/no-restricted-imports': ['error', { patterns }] });
const restrict = (files, ...patterns) => ({
  files,
  ignores: TESTS,
  rules: forbid(otherApps, reachingIn, ...patterns),
});

export default typescript.config(
  { ignores: ['**/dist', 'coverage', '.threadlog'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['**/*.{ts,tsx}'], extends: [typescript.configs.recommended] },
  {
    files: ['{apps,libs}/*/src/**/*.{ts,tsx}'],
    ignores: TESTS,
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: forbid(otherApps, reachingIn),
  },
  { files: ['apps/cli/src/**'], ignores: TESTS, rules: forbid(reachingIn) },
  // Of two entries for a file the later one holds, so each names all that applies.
  { ...restrict(['libs/*/src/**'], nest), ignores: [...TESTS, 'libs/host/**', 'libs/sdk/src/nest.ts'] },
  restrict(
    ['libs/{events,api,recording}/src/**', 'apps/engine/src/core/**', 'libs/history/src/{v1,rows}/**'],
    effects,
  ),
  restrict(['libs/{turn,client}/src/**', 'apps/console/src/**/*.{ts,tsx}'], effects, beyondBrowsers),
  {
    files: ['libs/{turn,client}/src/**'],
    ignores: TESTS,
    rules: { 'no-restricted-globals': ['error', 'Buffer', 'process'] },
  },
  restrict(['apps/gateway/src/protocols/**'], otherProtocols),
  restrict(['apps/gateway/src/api/**'], protocols),
  restrict(['apps/gateway/src/{auth,conversations,feeds,http}/**'], protocols, routes),
  {
    files: ['apps/console/src/**/*.{ts,tsx}'],
    ignores: TESTS,
    plugins: { 'react-hooks': reactHooks },
    rules: { 'react-hooks/rules-of-hooks': 'error', 'react-hooks/exhaustive-deps': 'error' },
  },
  {
    files: ['examples/*/page/**/*.{js,jsx}'],
    languageOptions: { globals: globals.browser, parserOptions: { ecmaFeatures: { jsx: true } } },
    plugins: { 'react-hooks': reactHooks },
    rules: { 'react-hooks/rules-of-hooks': 'error', 'react-hooks/exhaustive-deps': 'error' },
  },
  { files: TESTS, languageOptions: { globals: globals.jest } },
);
