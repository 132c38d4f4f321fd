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
  regex: '^(@nestjs/|@ai-sdk/|nats$|pg$|typeorm$|node:(fs|net|http)|@threadlog/(event-log|service)$)',
  message: 'Rules are pure functions. Effects belong at the edge.',
};
const forbid = (...patterns) => ({ 'no-restricted-imports': ['error', { patterns }] });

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
  {
    files: ['libs/events/src/**', 'apps/engine/src/core/**', 'libs/history/src/{v1,rows}/**'],
    ignores: TESTS,
    rules: forbid(otherApps, reachingIn, effects),
  },
  {
    files: ['apps/console/src/**/*.{ts,tsx}'],
    ignores: TESTS,
    plugins: { 'react-hooks': reactHooks },
    rules: { 'react-hooks/rules-of-hooks': 'error', 'react-hooks/exhaustive-deps': 'error' },
  },
  { files: TESTS, languageOptions: { globals: globals.jest } },
);
