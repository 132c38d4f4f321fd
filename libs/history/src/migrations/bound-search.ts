import type { QueryRunner } from 'typeorm';
import { range } from 'es-toolkit/math';
import type { StoredFile } from '@threadlog/events';
import { assistantRowId } from '../rows/ids';
import { searchRowId, searchTexts } from '../rows/search-texts';
import { withFileNames } from '../rows/searched';
import { hasTables } from './has-tables';

interface LongText {
  is_partial: boolean;
  conversation_id: string;
  user_id: string;
  /** The turn's, for a partial reply. */
  id: string;
  text: string;
  files: StoredFile[] | null;
}

/** A text can be 16 MiB. */
const TEXTS_AT_ONCE = 16;
/** A shorter text has too few different words to lose any. */
const LONG_BYTES = 4000;
/** A row had 3,000 words, and folding makes at most two words of a byte. */
const FEWEST_BYTES_OF_A_ROW = 1500;

const LONG_TEXTS = `
  SELECT texts.*, user_id FROM (
    SELECT false AS is_partial, conversation_id, user_message_id AS id, user_input AS text, files FROM turns
    UNION ALL SELECT true, conversation_id, id, partial_text, NULL FROM turns
    UNION ALL SELECT false, conversation_id, id, content, NULL FROM conversation_messages m
    WHERE role = 'assistant' OR (role = 'user' AND NOT EXISTS (
      SELECT FROM turns WHERE conversation_id = m.conversation_id AND user_message_id = m.id))
  ) texts JOIN conversation_heads USING (conversation_id) WHERE octet_length(text) > ${LONG_BYTES}`;

/** The new indexes begin empty, so history does not wait for them. The projector fills them in the background. */
export class BoundSearch {
  name = 'BoundSearch1799020800001';

  async up(runner: QueryRunner): Promise<void> {
    if (!(await hasTables(runner, ['search_texts', 'turns', 'conversation_messages', 'conversation_heads'])))
      return;
    await runner.query(`
      DROP INDEX IF EXISTS idx_search_texts_words, idx_search_texts_owners_words;
      ALTER TABLE search_texts ADD is_indexed boolean NOT NULL DEFAULT false;
    `);
    await cutLongTexts(runner);
    await runner.query(`
      CREATE INDEX idx_search_texts_words ON search_texts
        USING gin (array_to_tsvector(string_to_array(words, ' '))) WITH (gin_pending_list_limit = 256) WHERE is_indexed;
      CREATE INDEX idx_search_texts_owners_words ON search_texts
        USING gin (array_to_tsvector(string_to_array(owner_key || replace(words, ' ', ' ' || owner_key), ' ')))
        WITH (gin_pending_list_limit = 256) WHERE is_indexed;
      CREATE INDEX idx_search_waiting ON search_texts (owner_key) WHERE NOT is_indexed;
    `);
  }
}

/** Gives long texts the rows that a rebuild would. */
async function cutLongTexts(runner: QueryRunner): Promise<void> {
  await runner.query(`DECLARE long_texts CURSOR FOR ${LONG_TEXTS}`);
  for (;;) {
    const texts = (await runner.query(`FETCH ${TEXTS_AT_ONCE} FROM long_texts`)) as LongText[];
    if (texts.length === 0) break;
    for (const text of texts) await replaceRows(runner, text);
  }
  await runner.query('CLOSE long_texts');
}

async function replaceRows(runner: QueryRunner, long: LongText): Promise<void> {
  const { conversation_id, id, text, files } = long;
  const textId = long.is_partial ? assistantRowId(conversation_id, id) : id;
  const searched = withFileNames(text, files ?? []);
  const mostRows = Math.ceil(Buffer.byteLength(searched) / FEWEST_BYTES_OF_A_ROW);
  const earlierIds = range(mostRows).map((index) => searchRowId(textId, index));
  await runner.query('DELETE FROM search_texts WHERE conversation_id = $1 AND id = ANY($2)', [
    conversation_id,
    earlierIds,
  ]);
  await runner.query(
    'INSERT INTO search_texts SELECT * FROM json_populate_recordset(NULL::search_texts, $1)',
    [JSON.stringify(searchTexts(long, textId, searched))],
  );
}
