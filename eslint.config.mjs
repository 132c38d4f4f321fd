import js from '@eslint/js';
import reactHooks from 'eslint-plugin-react-hooks';
import globals from 'globals';
import typescript from 'typescript-eslint';
import { layoutRules, NO_INTERNALS } from './scripts/layout-rules.mjs';

const TESTS = ['**/*.test.ts', 'test/**'];
const SOURCE = ['{apps,libs}/*/src/**/*.{ts,tsx}'];

const OF_PROTOTYPE = 'MemberExpression[property.name="prototype"]';
const TRICKS = [
  {
    selector: [
      `AssignmentExpression > ${OF_PROTOTYPE}.left`,
      `AssignmentExpression > .left :matches(${OF_PROTOTYPE}, [callee.property.name="getPrototypeOf"])`,
      // A cast or another name would hide the assignment that follows.
      `:matches(TSAsExpression, TSTypeAssertion, VariableDeclarator) > ${OF_PROTOTYPE}`,
      'ObjectPattern > Property[key.name="prototype"]',
      `CallExpression[callee.property.name=/^(assign|set|definePropert(y|ies))$/] > ${OF_PROTOTYPE}:first-child`,
      'CallExpression[callee.property.name="setPrototypeOf"]',
    ].join(),
    message: 'Do not change a prototype. Use the public interface, or a subclass.',
  },
  {
    selector: `:matches(ImportExpression, TSImportType, CallExpression[callee.name=/^(require|lazy|load)$/]) Literal[value=/\\u002Finternals?(\\u002F|$)/]`,
    message: NO_INTERNALS.message,
  },
  { selector: 'Identifier[name="setFlagsFromString"]', message: "V8's flags are the operator's to set." },
];

const RIDDLES = [
  {
    selector: [
      ':not(ExpressionStatement, ForStatement, ArrowFunctionExpression) > UpdateExpression',
      ':not(ExpressionStatement, ForStatement, ArrowFunctionExpression) > AssignmentExpression',
    ].join(),
    message: 'Change a variable in a statement of its own.',
  },
  {
    selector: 'LogicalExpression[operator="||"][right.type="ArrayExpression"][right.elements.length=0]',
    message: 'This is a condition, a value and a default in one. Filter, and then map.',
  },
];

const REACT = {
  plugins: { 'react-hooks': reactHooks },
  rules: { 'react-hooks/rules-of-hooks': 'error', 'react-hooks/exhaustive-deps': 'error' },
};

const THROUGH_PORTS = 'An engine knows only its ports. Use `clock`, `ids` or what the caller gives.';

export default typescript.config(
  { ignores: ['**/dist', 'coverage', '.threadlog'] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    plugins: { '@typescript-eslint': typescript.plugin },
    rules: {
      'no-restricted-syntax': ['error', ...TRICKS],
      '@typescript-eslint/no-restricted-imports': ['error', { patterns: [NO_INTERNALS] }],
    },
  },
  { files: ['**/*.{ts,tsx}'], extends: [typescript.configs.recommended] },
  {
    files: SOURCE,
    ignores: TESTS,
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { 'no-restricted-syntax': ['error', ...TRICKS, ...RIDDLES] },
  },
  ...layoutRules().map((entry) => ({ ...entry, ignores: TESTS })),
  {
    files: ['libs/turn/src/**', 'libs/api/src/client/**'],
    ignores: TESTS,
    rules: { 'no-restricted-globals': ['error', 'Buffer', 'process'] },
  },
  {
    files: ['libs/runtime/src/**'],
    ignores: TESTS,
    rules: { 'no-restricted-globals': ['error', { name: 'process', message: THROUGH_PORTS }] },
  },
  {
    files: ['libs/runtime/src/{core,missions,loop}/**', 'libs/log/src/{memory,commands}/**'],
    ignores: TESTS,
    rules: {
      'no-restricted-globals': [
        'error',
        ...['process', 'performance', 'setTimeout', 'setInterval', 'setImmediate', 'crypto'].map((name) => ({
          name,
          message: THROUGH_PORTS,
        })),
      ],
      'no-restricted-properties': [
        'error',
        { object: 'Date', property: 'now', message: THROUGH_PORTS },
        { object: 'Math', property: 'random', message: THROUGH_PORTS },
      ],
    },
  },
  { files: ['apps/console/src/**/*.{ts,tsx}'], ignores: TESTS, ...REACT },
  {
    files: ['examples/*/page/**/*.{js,jsx}', 'test/front-ends/*.jsx'],
    languageOptions: { globals: globals.browser, parserOptions: { ecmaFeatures: { jsx: true } } },
    ...REACT,
  },
  { files: TESTS, languageOptions: { globals: globals.jest } },
);
