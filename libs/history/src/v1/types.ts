import type { ToolCall, Turn } from '@threadlog/api/client';

export interface V1Row {
  id: string;
  role: string;
  content: string;
  /** UTC with six fraction digits, as in 2026-03-01T09:00:00.125000Z. A Date would lose the microseconds. */
  created_at: string;
}

export interface StoredCall {
  name: string;
  tool_call_id: string;
  result_preview?: string;
  error?: string;
}

// The client's types are the one definition of what the API answers.
export type V1Call = ToolCall;
export type V1Turn = Turn;
export type V1Image = NonNullable<Turn['generated_images']>[number];
