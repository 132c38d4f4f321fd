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

export interface V1Call {
  name: string;
  has_result: boolean;
  has_error: boolean;
  call_id?: string;
  result_preview?: string;
  result?: string;
  error?: string;
  rationale?: string;
}

export interface V1Image {
  event_id: string;
  data_url?: string;
  path?: string;
}

export interface V1Turn {
  turn_number: number;
  user_message_id?: string;
  user_input: string;
  response: string | null;
  state: 'Completed' | 'Failed' | 'Processing' | 'Interrupted';
  started_at: string;
  completed_at: string | null;
  tool_calls: V1Call[];
  generated_images?: V1Image[];
  narrative?: string;
}
