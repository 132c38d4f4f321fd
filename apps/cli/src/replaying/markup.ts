import escapeHtml from 'escape-html';
import { printable } from '../output';

/** HTML that `markup` made. Anything else that goes into a template is text. */
export class Markup {
  constructor(readonly source: string) {}
}

type Part = Markup | string | number | undefined | null | false | readonly Part[];

function sourceOf(part: Part): string {
  if (part instanceof Markup) return part.source;
  if (part === undefined || part === null || part === false) return '';
  if (typeof part === 'object') return part.map(sourceOf).join('');
  return escapeHtml(printable(String(part).replaceAll('\r\n', '\n')));
}

export function markup(pieces: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(pieces.map((piece, index) => piece + sourceOf(parts[index])).join(''));
}
