export { awaitProjector, quarantinedAmong } from './catch-up';
export { importConversations } from './import-conversations';
export type { ImportSummary } from './import-conversations';
export type { Incoming, RefusedRecord } from './incoming';
export { withoutTakenRowIds } from './row-owners';
export { fromTranscript, withRedactedResults } from './transcript-drafts';
export { V1Database } from './v1-database';
