import { isObject } from '@threadlog/turn';
import { formatNumber, jsonText } from '../ui/format';

export interface ShownProgress {
  text: string;
  /** From 0 to 1, if the tool says how much there is to do. */
  share?: number;
}

/** A tool may report any value. `{done, of}` and MCP's `{progress, total}` are counts, and either may have a `message`. */
export function shownProgress(value: unknown): ShownProgress {
  if (typeof value === 'string') return { text: value };
  if (!isObject(value)) return { text: jsonText(value) };
  const [done, total] = [value.done ?? value.progress, value.of ?? value.total];
  const message = typeof value.message === 'string' ? value.message : undefined;
  if (typeof done !== 'number') return { text: message ?? jsonText(value) };
  const hasTotal = typeof total === 'number' && total > 0;
  const count = hasTotal ? `${formatNumber(done)} of ${formatNumber(total)}` : formatNumber(done);
  return {
    text: message ? `${count} · ${message}` : count,
    share: hasTotal ? Math.min(1, Math.max(0, done / total)) : undefined,
  };
}
