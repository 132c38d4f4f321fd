import type { Command } from 'commander';

export const addDeadLetters: (program: Command) => void = () => {};
