export { exactNumbersIn } from './exact-json';
export { readTranscriptFiles, readTranscripts } from './read-transcripts';
export type * from './types';
export { TRANSCRIPT_FORMATS, writeTranscript } from './write-transcript';
export type { TranscriptFormat } from './write-transcript';
