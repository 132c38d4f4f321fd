import type { Cut } from '@threadlog/turn';

export interface Transcript {
  system?: string;
  turns: TranscriptTurn[];
}

export interface TranscriptTurn {
  /** Empty for the messages that come before the first user message. */
  user: string;
  files?: TranscriptFile[];
  /** Empty when the user got no reply at all. */
  steps: TranscriptStep[];
}

export interface TranscriptStep {
  text: string;
  reasoning: { text: string; signature?: string; redacted?: string }[];
  calls: TranscriptCall[];
  cutBy?: Cut;
}

export interface TranscriptCall {
  /** As recorded: it may repeat or be empty. */
  id: string;
  name: string;
  argumentsText: string;
  result?: { text: string; isError: boolean; files?: TranscriptFile[] };
}

/** Files are written, and not read: a reader leaves a marker in their place. */
export interface TranscriptFile {
  mediaType: string;
  filename?: string;
  base64: string;
  /** Set for a text file. */
  text?: string;
}

export interface Recorded {
  transcript: Transcript;
  /** The parsed message list. A system prompt given beside the list is only in `transcript`. */
  source: unknown;
  /** The start of `source` that is a request, if its response follows. */
  requestSource?: unknown;
  /** Set unless reading `source` as OpenAI chat or Anthropic messages gives this same transcript. */
  converted?: true;
  /** What could not be kept as recorded, to be shown to the user. Absent when nothing was lost. */
  warnings?: string[];
}

export interface Place {
  file: string;
  line: number;
}

export type TranscriptRecord = Place & (Recorded | { problem: string });
