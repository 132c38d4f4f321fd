const WHITE_SPACE = /\p{White_Space}/u;

/** Removes one layer of the classic writer's `<tool_output>` wrapper; other text stays as it was. */
export function unwrap(text: string): string {
  const trimmed = trim(text);
  if (!trimmed.startsWith('<tool_output')) return text;
  const bodyStart = trimmed.indexOf('>') + 1;
  const bodyEnd = trimmed.lastIndexOf('</tool_output>');
  if (bodyEnd < bodyStart) return text;
  return trim(trimmed.slice(bodyStart, bodyEnd)).replaceAll('<\u200B/', '</');
}

/** String.prototype.trim differs from v1's on U+0085 and U+FEFF. */
function trim(text: string): string {
  let start = 0;
  let end = text.length;
  while (start < end && WHITE_SPACE.test(text.charAt(start))) start++;
  while (end > start && WHITE_SPACE.test(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}
