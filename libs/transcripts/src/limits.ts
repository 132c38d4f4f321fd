/** A record is one line of JSON Lines, or a whole JSON file. */
export const MAX_RECORD_MIB = 64;
export const MAX_RECORD_BYTES = MAX_RECORD_MIB * 1024 * 1024;
export const MAX_JSON_DEPTH = 128;
