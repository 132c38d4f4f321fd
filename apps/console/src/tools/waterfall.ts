/** Milliseconds. */
export interface Span {
  start: number;
  end: number;
}

export interface WaterfallBar {
  /** Shares of the whole width. */
  left: number;
  width: number;
  /** How many other calls ran during this one. */
  overlaps: number;
}

/** The width of a time in which no call ran, as a share of the time in which some did. */
const IDLE_SHARE = 0.04;

/**
 * A bar for each span. Idle time is cut short, or a long wait for an approval would shrink
 * every call to a dot. Order, overlap and relative length are kept.
 */
export function waterfall(spans: (Span | undefined)[]): (WaterfallBar | undefined)[] {
  const ran = spans.filter((span) => span !== undefined).sort((a, b) => a.start - b.start);
  const places = new Map<Span, { busyBefore: number; idlesBefore: number }>();
  let busy = 0;
  let idles = 0;
  let reached = ran[0]?.start ?? 0;
  for (const span of ran) {
    if (span.start > reached) idles++;
    reached = Math.max(reached, span.start);
    places.set(span, { busyBefore: busy - (reached - span.start), idlesBefore: idles });
    busy += Math.max(0, span.end - reached);
    reached = Math.max(reached, span.end);
  }
  const idle = Math.max(busy, 1) * Math.min(IDLE_SHARE, 1 / Math.max(idles, 1));
  const total = Math.max(busy, 1) + idles * idle;
  return spans.map((span) => {
    const place = span && places.get(span);
    if (!place) return undefined;
    return {
      left: (place.busyBefore + place.idlesBefore * idle) / total,
      width: (span.end - span.start) / total,
      overlaps: ran.filter((other) => other !== span && other.start < span.end && span.start < other.end)
        .length,
    };
  });
}
