const usual = require('../../jest.config');

process.env.COPILOTKIT_TELEMETRY_DISABLED = 'true';
process.env.DO_NOT_TRACK = '1';

// CopilotKit is large, and pins its own `@ag-ui/client`, so it is installed in this folder alone.
module.exports = {
  ...usual,
  rootDir: '../..',
  roots: ['<rootDir>/test/copilotkit'],
  testPathIgnorePatterns: ['/node_modules/'],
  // Its runtime requires an ES module.
  transform: { ...usual.transform, '/@remix-run/.*\\.js$': '@swc/jest' },
  transformIgnorePatterns: ['/node_modules/(?!@remix-run/)'],
};
