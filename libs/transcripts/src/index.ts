export { readTranscripts } from './read-transcripts';
export type { Transcript, TranscriptCall, TranscriptRecord, TranscriptStep, TranscriptTurn } from './types';
