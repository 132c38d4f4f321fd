import type { QueryRunner } from 'typeorm';
import { assistantRowId } from '../rows/ids';
import { searchTexts, titleText } from '../rows/search-texts';

interface StoredText {
  kind: 'message' | 'partial' | 'title';
  conversation_id: string;
  user_id: string;
  /** The turn's, for a partial reply. */
  id: string;
  text: string;
}

/** A text can be 1 MiB. */
const TEXTS_AT_ONCE = 200;

const STORED_TEXTS = `
  SELECT kind, conversation_id, user_id, id, left(text, 1048576) AS text FROM (
    SELECT 'message' AS kind, conversation_id, id, content AS text
    FROM conversation_messages WHERE role IN ('user', 'assistant')
    UNION ALL SELECT 'message', conversation_id, user_message_id, user_input FROM turns WHERE state <> 'completed'
    UNION ALL SELECT 'partial', conversation_id, id, partial_text FROM turns WHERE partial_text IS NOT NULL
    UNION ALL SELECT 'title', id, id, metadata ->> 'routine_name'
    FROM conversations WHERE jsonb_typeof(metadata -> 'routine_name') = 'string'
  ) texts JOIN conversation_heads USING (conversation_id)`;

/** Makes stored history searchable from the tables alone, with the rows that a rebuild would give. */
export async function fillSearch(runner: QueryRunner): Promise<void> {
  await runner.query(`DECLARE stored_texts CURSOR FOR ${STORED_TEXTS}`);
  for (;;) {
    const texts = (await runner.query(`FETCH ${TEXTS_AT_ONCE} FROM stored_texts`)) as StoredText[];
    if (texts.length === 0) break;
    await runner.query(
      'INSERT INTO search_texts SELECT * FROM json_populate_recordset(NULL::search_texts, $1) ON CONFLICT DO NOTHING',
      [JSON.stringify(texts.flatMap(rowsOf))],
    );
  }
  await runner.query('CLOSE stored_texts');
}

function rowsOf({ kind, id, text, ...owned }: StoredText) {
  if (kind === 'title') return titleText(owned, text);
  return searchTexts(owned, kind === 'partial' ? assistantRowId(owned.conversation_id, id) : id, text);
}
