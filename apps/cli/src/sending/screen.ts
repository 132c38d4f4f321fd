import { createInterface } from 'node:readline/promises';
import { styleText } from 'node:util';
import { Mutex } from 'async-mutex';
import { printable } from '../output';
import type { Piece } from './turn-view';

interface Question<Choice> {
  about: string;
  prompt: string;
  choices: Record<string, Choice>;
  signal?: AbortSignal;
}

/** Streams pieces to stdout, and holds them back while a question is open. */
export class Screen {
  // Node's own test honours NO_COLOR and TERM.
  private isMidLine = false;
  private held?: Piece[];
  private readonly terminal = new Mutex();
  private putAside?: AbortController;

  show(pieces: Piece[]): void {
    if (this.held) return void this.held.push(...pieces);
    for (const { text, tone } of pieces) {
      if (tone) this.endLine();
      process.stdout.write(tone ? `${coloured(tone, printable(text))}\n` : printable(text));
      if (text !== '') this.isMidLine = !tone && !text.endsWith('\n');
    }
  }

  endLine(): void {
    if (this.isMidLine) process.stdout.write('\n');
    this.isMidLine = false;
  }

  /** Lets the next question go first. The one that is open is asked again after it. */
  putQuestionAside(): void {
    this.putAside?.abort();
  }

  /**
   * Asks until the answer is a key of `choices`, or its first letter. A remark may follow it after a colon.
   * Undefined if `signal` aborts, or the input ends.
   */
  async ask<Choice>(about: string, prompt: string, choices: Record<string, Choice>, signal?: AbortSignal) {
    const question = { about, prompt, choices, signal };
    for (;;) {
      const putAside = new AbortController();
      const answer = await this.terminal.runExclusive(() => {
        this.putAside = putAside;
        return this.askOnce(question, putAside.signal);
      });
      if (answer !== undefined || !putAside.signal.aborted || signal?.aborted) return answer;
    }
  }

  private async askOnce<Choice>(
    { about, prompt, choices, ...question }: Question<Choice>,
    putAside: AbortSignal,
  ) {
    const signal = AbortSignal.any([putAside, question.signal ?? putAside]);
    if (signal.aborted) return undefined;
    this.endLine();
    this.held = [];
    if (about) process.stderr.write(`${coloured('yellow', printable(about))}\n`);
    const reader = createInterface({ input: process.stdin, output: process.stderr });
    // While it reads, the terminal sends Ctrl-C as a key.
    reader.on('SIGINT', () => process.emit('SIGINT'));
    const closed = new Promise<undefined>((resolve) => reader.once('close', () => resolve(undefined)));
    try {
      for (;;) {
        const answer = await Promise.race([
          reader.question(prompt, { signal }).catch(() => undefined),
          closed,
        ]);
        if (answer === undefined) {
          // A withdrawn question ends its own line.
          if (!signal.aborted) process.stderr.write('\n');
          return undefined;
        }
        const [word = '', ...remark] = answer.split(':');
        const typed = word.trim().toLowerCase();
        const chosen = Object.entries(choices).find(([key]) => typed === key || typed === key[0]);
        if (chosen) return { choice: chosen[1], remark: remark.join(':').trim() || undefined };
      }
    } finally {
      reader.close();
      const { held } = this;
      this.held = undefined;
      this.show(held);
    }
  }
}

function coloured(colour: Parameters<typeof styleText>[0], text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(colour, text) : text;
}
