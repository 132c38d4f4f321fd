import type { QueryRunner } from 'typeorm';
import { fillSearch } from './fill-search';

export class AddChats {
  name = 'AddChats1798416000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      ALTER TABLE IF EXISTS turns ADD files jsonb, ADD replaces uuid;
      ALTER TABLE IF EXISTS tool_executions ADD files jsonb;

      CREATE TABLE turn_feedback (
        conversation_id uuid NOT NULL,
        id uuid NOT NULL,
        score smallint NOT NULL,
        comment text,
        given_by text NOT NULL,
        created_at timestamptz NOT NULL,
        PRIMARY KEY (conversation_id, id)
      );

      CREATE TABLE search_texts (
        conversation_id uuid NOT NULL,
        id uuid NOT NULL,
        owner_key text NOT NULL,
        words text NOT NULL,
        PRIMARY KEY (conversation_id, id)
      );
    `);
    // A table that was dropped by hand is noticed after the migrations, and then all are filled from the log.
    const [{ whole }] = (await runner.query(
      `SELECT bool_and(to_regclass(name) IS NOT NULL) AS whole
       FROM unnest(ARRAY['conversations', 'conversation_messages', 'conversation_heads', 'turns']) name`,
    )) as [{ whole: boolean }];
    if (whole) {
      await fillSearch(runner);
      await runner.query(`
        CREATE INDEX idx_conversations_user_activity ON conversations (user_id, last_activity);
        CREATE INDEX idx_turns_edits ON turns (conversation_id) WHERE replaces IS NOT NULL;
      `);
    }
    // Every search reads through an index's pending list, so that is kept short.
    await runner.query(`
      CREATE INDEX idx_search_texts_words ON search_texts
        USING gin (array_to_tsvector(string_to_array(words, ' '))) WITH (gin_pending_list_limit = 256);
      CREATE INDEX idx_search_texts_owners_words ON search_texts
        USING gin (array_to_tsvector(string_to_array(owner_key || replace(words, ' ', ' ' || owner_key), ' ')))
        WITH (gin_pending_list_limit = 256);
    `);
  }
}
