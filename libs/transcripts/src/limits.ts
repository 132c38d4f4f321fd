/** A record is one line of JSON Lines, or a whole JSON file. */
export const MAX_RECORD_MIB = 64;
export const MAX_RECORD_BYTES = MAX_RECORD_MIB * 1024 * 1024;
export const MAX_JSON_DEPTH = 128;
/** Of spans and session messages that wait for the rest of their conversation. Repeated history counts once. */
export const MAX_WAITING_BYTES = 64 * 1024 * 1024;
