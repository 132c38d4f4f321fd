import { escapeRegExp } from 'es-toolkit/string';

/** Finds fixed strings in text that comes in pieces. */
export class Markers {
  private readonly whole: RegExp;
  private readonly firstCharacters: RegExp;
  private readonly beginnings = new Set<string>();
  private readonly longest: number;

  constructor(markers: readonly string[]) {
    this.whole = new RegExp(markers.map(escapeRegExp).join('|'));
    this.firstCharacters = new RegExp(`[${escapeRegExp(markers.map(([first]) => first).join(''))}]`);
    this.longest = Math.max(...markers.map(({ length }) => length));
    for (const marker of markers)
      for (let length = 1; length < marker.length; length++) this.beginnings.add(marker.slice(0, length));
  }

  /** Without a `marker`, `at` is where one may begin that the next piece completes, or else the text's end. */
  firstIn(text: string): { at: number; marker?: string } {
    if (!this.firstCharacters.test(text)) return { at: text.length };
    const found = this.whole.exec(text);
    if (found) return { at: found.index, marker: found[0] };
    let at = Math.max(0, text.length - this.longest);
    while (at < text.length && !this.beginnings.has(text.slice(at))) at++;
    return { at };
  }
}

const CODE = /```.*?(?:```|$)|~~~.*?(?:~~~|$)|``?[^`\n]*(?:``?|$)/gs;

/** The text at the same length, with blanks for what Markdown shows as code. Code that is still open counts. */
export function withoutCode(text: string, isKept: (code: string) => boolean = () => false): string {
  return text.replace(CODE, (code) => (isKept(code) ? code : ' '.repeat(code.length)));
}
