import type { Command } from 'commander';

export const addOperations: (program: Command) => void = () => {};
