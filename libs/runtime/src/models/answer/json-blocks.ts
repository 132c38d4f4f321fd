// Where JSON stands in a model's prose: between fences or tags, on lines of its own, or after "Here is the result:".

export interface JsonBlock {
  text: string;
  /** It is offered as an answer, and is not just mentioned in a sentence. */
  isSetApart: boolean;
  /** The whole text ends inside it. */
  isCutOff?: boolean;
}

const LOOKED_AROUND = 24;
const OPENS_A_BLOCK = /(\n|[^"]:[*_]*|```\w*|<\w+>)[ \t`]*$/;
const CLOSES_A_BLOCK = /^[ \t.`]*([\r\n]|<\/|$)|^\s*```/;
const FENCED_SCALAR = /^```(?:json)?\r?\n[ \t]*(".*"|-?\d[\d.e+-]*|true|false|null)\r?\n```/gim;

/** The outermost objects and lists, and other values that have a fence to themselves. They may not be valid JSON. */
export function jsonBlocksIn(text: string): JsonBlock[] {
  const scalars = [...text.matchAll(FENCED_SCALAR)].map(([, line = '']) => ({
    text: line.trim(),
    isSetApart: true,
  }));
  const containers = bracketed(text).flatMap(({ start, end }) => {
    const before = text.slice(Math.max(0, start - LOOKED_AROUND), start);
    const isOpened = OPENS_A_BLOCK.test(start <= LOOKED_AROUND ? `\n${before}` : before);
    const block = { text: text.slice(start, end).trim(), isSetApart: isOpened, isCutOff: end === undefined };
    if (text[start] === '{') return block;
    // In a sentence, "[1]" is a footnote or a link.
    const isClosed = end === undefined || CLOSES_A_BLOCK.test(text.slice(end, end + LOOKED_AROUND));
    return isOpened && isClosed ? block : [];
  });
  return [...containers, ...scalars];
}

/** A fence ends a bracket that was left open, and the end of a line ends a string. */
function bracketed(text: string): { start: number; end?: number }[] {
  const spans: { start: number; end?: number }[] = [];
  let [start, depth, isInString] = [0, 0, false];
  for (const { 0: token, index } of text.matchAll(/\\.|```|["\n[\]{}]/g)) {
    const opens = token === '{' || token === '[';
    if (isInString) {
      isInString = token !== '"' && token !== '\n';
    } else if (opens) {
      if (depth === 0) start = index;
      depth++;
    } else if (depth > 0 && token === '"') {
      isInString = true;
    } else if (depth > 0 && token === '```') {
      spans.push({ start, end: index });
      depth = 0;
    } else if (depth > 0 && (token === '}' || token === ']')) {
      depth--;
      if (depth === 0) spans.push({ start, end: index + 1 });
    }
  }
  return depth > 0 ? [...spans, { start }] : spans;
}
