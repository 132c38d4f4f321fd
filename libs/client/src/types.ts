export interface Thread {
  id: string;
  state: 'Idle' | 'Processing' | 'AwaitingApproval' | 'Interrupted';
  turn_count: number;
  created_at: string;
  updated_at: string;
  title?: string;
  thread_type?: string;
  channel?: string;
}

export interface ThreadList {
  assistant_thread: Thread | null;
  threads: Thread[];
  active_thread: string | null;
}

export interface ToolCall {
  name: string;
  has_result: boolean;
  has_error: boolean;
  call_id?: string;
  result_preview?: string;
  result?: string;
  error?: string;
  rationale?: string;
}

export interface Turn {
  turn_number: number;
  user_message_id?: string;
  user_input: string;
  response: string | null;
  state: 'Completed' | 'Failed' | 'Processing' | 'Interrupted';
  started_at: string;
  completed_at: string | null;
  tool_calls: ToolCall[];
  generated_images?: { event_id: string; data_url?: string; path?: string }[];
  narrative?: string;
}

export interface PendingGate {
  request_id: string;
  thread_id: string;
  gate_name: string;
  tool_name: string;
  description: string;
  /** JSON inside a string. */
  parameters: string;
  resume_kind: { Approval: { allow_always: boolean } };
  call_id: string;
  agent_chain: string[];
  expires_at: string;
}

export interface HistoryPage {
  thread_id: string;
  turns: Turn[];
  has_more: boolean;
  oldest_timestamp?: string;
  pending_gate?: PendingGate;
  in_progress?: Pick<Turn, 'turn_number' | 'user_message_id' | 'state' | 'user_input' | 'started_at'>;
}

export interface Listing<Item> {
  items: Item[];
  next_cursor: string | null;
}
