const ENGINE_PREVIEW_BYTES = 500;

/** The engine rule rounds up: a character that straddles the limit is kept. */
export function enginePreview(text: string): string {
  if (fits(text, ENGINE_PREVIEW_BYTES)) return text;
  return `${wholeCharacters(text, (start) => start < ENGINE_PREVIEW_BYTES)}...`;
}

/** The classic rule rounds down, and closes a wrapper that the cut left open. */
export function cut(text: string, bytes: number): string {
  if (fits(text, bytes)) return text;
  const closingTag = text.startsWith('<tool_output') ? '\n</tool_output>' : '';
  return `${wholeCharacters(text, (_start, end) => end <= bytes)}...${closingTag}`;
}

function fits(text: string, bytes: number): boolean {
  // A UTF-16 unit takes at least one byte, so a huge text never has to be measured.
  return text.length <= bytes && Buffer.byteLength(text) <= bytes;
}

function wholeCharacters(text: string, keeps: (startByte: number, endByte: number) => boolean): string {
  const kept: string[] = [];
  let start = 0;
  for (const character of text) {
    const end = start + Buffer.byteLength(character);
    if (!keeps(start, end)) break;
    kept.push(character);
    start = end;
  }
  // A slice would keep the whole of a huge text alive for as long as its preview.
  return kept.join('');
}
