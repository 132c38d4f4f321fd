import type { QueryRunner } from 'typeorm';

export class CreateHistory {
  name = 'CreateHistory1798156800000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE conversations (
        id uuid PRIMARY KEY,
        channel text NOT NULL,
        user_id text NOT NULL,
        thread_id text,
        started_at timestamptz NOT NULL DEFAULT now(),
        last_activity timestamptz NOT NULL DEFAULT now(),
        metadata jsonb NOT NULL DEFAULT '{}',
        source_channel text
      );
      CREATE INDEX idx_conversations_channel ON conversations (channel);
      CREATE INDEX idx_conversations_user ON conversations (user_id);
      CREATE INDEX idx_conversations_last_activity ON conversations (last_activity);
      CREATE UNIQUE INDEX uq_conv_routine ON conversations (user_id, (metadata->>'routine_id'))
        WHERE metadata->>'routine_id' IS NOT NULL;
      CREATE UNIQUE INDEX uq_conv_heartbeat ON conversations (user_id) WHERE metadata->>'thread_type' = 'heartbeat';

      CREATE TABLE conversation_messages (
        id uuid PRIMARY KEY,
        conversation_id uuid NOT NULL REFERENCES conversations ON DELETE CASCADE,
        role text NOT NULL,
        content text NOT NULL,
        created_at timestamptz NOT NULL DEFAULT now()
      );
      CREATE INDEX idx_conversation_messages_conversation ON conversation_messages (conversation_id, created_at);

      CREATE TABLE conversation_heads (
        conversation_id uuid PRIMARY KEY,
        user_id text NOT NULL,
        version integer NOT NULL,
        sequence bigint NOT NULL,
        clock bigint NOT NULL,
        state text NOT NULL,
        title text,
        turn_count integer NOT NULL,
        rest_version integer NOT NULL,
        rest_sequence bigint NOT NULL,
        rest_clock bigint NOT NULL,
        erased boolean NOT NULL,
        quarantine text
      ) WITH (fillfactor = 70);
      CREATE INDEX idx_conversation_heads_user ON conversation_heads (user_id);
      CREATE INDEX idx_conversation_heads_quarantined ON conversation_heads (conversation_id)
        WHERE quarantine IS NOT NULL;

      CREATE TABLE turns (
        conversation_id uuid NOT NULL,
        id uuid NOT NULL,
        received_version integer NOT NULL,
        received_sequence bigint NOT NULL,
        state text NOT NULL,
        agent text,
        user_message_id uuid NOT NULL,
        user_input text NOT NULL,
        message_id uuid,
        partial_text text,
        reason text,
        error text,
        usage jsonb,
        cost_usd numeric,
        received_at timestamptz NOT NULL,
        started_at timestamptz,
        ended_at timestamptz,
        PRIMARY KEY (conversation_id, id)
      );
      CREATE INDEX idx_turns_without_rows ON turns (conversation_id, started_at) WHERE state <> 'completed';

      CREATE TABLE gates (
        id uuid PRIMARY KEY,
        conversation_id uuid NOT NULL,
        turn_id uuid NOT NULL,
        user_id text NOT NULL,
        call_id text NOT NULL,
        tool_name text NOT NULL,
        description text NOT NULL,
        parameters text NOT NULL,
        agent_chain jsonb NOT NULL,
        resolution text,
        resolved_by text,
        created_at timestamptz NOT NULL,
        expires_at timestamptz NOT NULL
      );
      CREATE INDEX idx_gates_conversation ON gates (conversation_id);
      CREATE INDEX idx_gates_open ON gates (created_at, id) WHERE resolution IS NULL;

      CREATE TABLE tool_executions (
        id uuid PRIMARY KEY,
        conversation_id uuid NOT NULL,
        turn_id uuid NOT NULL,
        message_id uuid,
        user_id text NOT NULL,
        call_id text NOT NULL,
        call_order integer NOT NULL,
        execution_id uuid NOT NULL,
        agent_id text NOT NULL,
        tool_type text NOT NULL,
        tool_name text NOT NULL,
        server_name text,
        input_params jsonb,
        output_result text,
        output_ref jsonb,
        success boolean NOT NULL,
        error_message text,
        failure_reason text,
        duration_ms bigint NOT NULL,
        iteration integer NOT NULL,
        started_at timestamptz,
        created_at timestamptz NOT NULL
      );
      CREATE INDEX idx_tool_executions_conversation ON tool_executions (conversation_id, created_at);
      CREATE INDEX idx_tool_executions_user ON tool_executions (user_id, created_at);
      CREATE INDEX idx_tool_executions_time ON tool_executions (created_at);

      CREATE TABLE model_steps (
        id uuid PRIMARY KEY,
        conversation_id uuid NOT NULL,
        turn_id uuid NOT NULL,
        user_id text NOT NULL,
        execution_id uuid NOT NULL,
        agent text NOT NULL,
        iteration integer NOT NULL,
        provider text NOT NULL,
        model text NOT NULL,
        remark text,
        reasoning text,
        input_tokens bigint NOT NULL,
        output_tokens bigint NOT NULL,
        cache_read_tokens bigint NOT NULL,
        cache_write_tokens bigint NOT NULL,
        cost_usd numeric,
        created_at timestamptz NOT NULL
      );
      CREATE INDEX idx_model_steps_conversation ON model_steps (conversation_id, created_at);
      CREATE INDEX idx_model_steps_time ON model_steps (created_at);

      CREATE TABLE message_steps (
        id uuid PRIMARY KEY,
        conversation_id uuid NOT NULL,
        turn_id uuid NOT NULL,
        message_id uuid,
        execution_id uuid NOT NULL,
        call_id text NOT NULL,
        success boolean,
        agent_name text NOT NULL,
        step_order integer NOT NULL,
        tool_call jsonb,
        prediction text,
        created_at timestamptz NOT NULL
      );
      CREATE INDEX idx_message_steps_conversation ON message_steps (conversation_id, created_at);
    `);
  }
}
