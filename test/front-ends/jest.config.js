const usual = require('../../jest.config');

process.env.COPILOTKIT_TELEMETRY_DISABLED = 'true';
process.env.DO_NOT_TRACK = '1';

// These are large, and pin their own `@ag-ui/client` and `ai`, so they are installed in this folder alone.
module.exports = {
  ...usual,
  rootDir: '../..',
  roots: ['<rootDir>/test/front-ends'],
  testPathIgnorePatterns: ['/node_modules/'],
  // Its runtime requires an ES module.
  transform: { ...usual.transform, '/@remix-run/.*\\.js$': '@swc/jest' },
  transformIgnorePatterns: ['/node_modules/(?!@remix-run/)'],
};
