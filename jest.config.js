module.exports = {
  roots: ['<rootDir>/apps', '<rootDir>/libs', '<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  testPathIgnorePatterns: ['/test/faults/', '/test/front-ends/'],
  transform: {
    '\\.ts$': [
      '@swc/jest',
      {
        jsc: {
          target: 'es2023',
          parser: { syntax: 'typescript', decorators: true },
          transform: { legacyDecorator: true, decoratorMetadata: true },
        },
      },
    ],
  },
  moduleNameMapper: {
    '^@threadlog/([^/]+)(.*)$': '<rootDir>/libs/$1/src$2',
    '^@threadlog-apps/([^/]+)(.*)$': '<rootDir>/apps/$1/src$2',
  },
  globalSetup: '<rootDir>/test/support/global-setup.js',
  globalTeardown: '<rootDir>/test/support/global-teardown.js',
  // Jest's sandbox makes globals slow. Signing in to NATS would take ten times as long, and could time out.
  sandboxInjectedGlobals: ['Math'],
  testTimeout: 90_000,
  maxWorkers: 4,
};
