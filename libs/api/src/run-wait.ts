/** How long `POST /api/run` waits. Many proxies give up on a silent request after 60 s, and Node's `fetch` after 300. */
export const RUN_WAIT_MS = { usual: 55_000, longest: 290_000 };

export const runWaitOf = (waitMs = RUN_WAIT_MS.usual) => Math.min(waitMs, RUN_WAIT_MS.longest);
