import type { Command } from 'commander';

export const addTokens: (program: Command) => void = () => {};
