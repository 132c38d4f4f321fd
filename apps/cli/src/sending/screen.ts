import { createInterface } from 'node:readline/promises';
import { createColors } from 'picocolors';
import { printable } from '../output';
import type { Piece } from './turn-view';

/** Streams pieces to stdout, and holds them back while a question is open. */
export class Screen {
  // Node's own test honours NO_COLOR and TERM.
  private readonly colors = createColors(process.stdout.isTTY === true && process.stdout.hasColors());
  private isMidLine = false;
  private held?: Piece[];

  show(pieces: Piece[]): void {
    if (this.held) return void this.held.push(...pieces);
    for (const { text, tone } of pieces) {
      if (tone) this.endLine();
      process.stdout.write(tone ? `${this.colors[tone](printable(text))}\n` : printable(text));
      if (text !== '') this.isMidLine = !tone && !text.endsWith('\n');
    }
  }

  endLine(): void {
    if (this.isMidLine) process.stdout.write('\n');
    this.isMidLine = false;
  }

  /** Asks until the answer is a key of `choices`. Undefined if `signal` aborts, or the input ends. */
  async ask<Choice>(about: string, prompt: string, choices: Map<string, Choice>, signal: AbortSignal) {
    this.endLine();
    this.held = [];
    process.stderr.write(`${this.colors.yellow(printable(about))}\n`);
    const terminal = createInterface({ input: process.stdin, output: process.stderr });
    const closed = new Promise<undefined>((resolve) => terminal.once('close', () => resolve(undefined)));
    try {
      for (;;) {
        const answer = await Promise.race([
          terminal.question(prompt, { signal }).catch(() => undefined),
          closed,
        ]);
        if (answer === undefined) {
          // A withdrawn question ends its own line.
          if (!signal.aborted) process.stderr.write('\n');
          return undefined;
        }
        const choice = choices.get(answer.trim().toLowerCase());
        if (choice !== undefined) return choice;
      }
    } finally {
      terminal.close();
      const { held } = this;
      this.held = undefined;
      this.show(held);
    }
  }
}
