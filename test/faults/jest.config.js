const usual = require('../../jest.config');

// These suites kill, freeze and cut off services, so each service has a process of its own.
module.exports = {
  ...usual,
  rootDir: '../..',
  roots: ['<rootDir>/test/faults'],
  testPathIgnorePatterns: [],
  globalSetup: '<rootDir>/test/support/start-servers.js',
  maxWorkers: 3,
};
