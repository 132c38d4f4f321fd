import type { QueryRunner } from 'typeorm';
import type { SearchTextRow } from '../entities';
import { searchRows, wordsOf } from '../rows/search-texts';
import { hasTables } from './has-tables';

const TEXTS_AT_ONCE = 500;

/** A rating for each person, hooks' verdicts, answered questions, and the indexes of turns that wait or have failed. */
export class AddAttention {
  name = 'AddAttention1799107200003';

  async up(runner: QueryRunner): Promise<void> {
    const tables = [
      'conversation_heads',
      'turns',
      'model_steps',
      'tool_executions',
      'turn_feedback',
      'search_texts',
    ];
    if (!(await hasTables(runner, tables))) return;
    await runner.query(`
      ALTER TABLE turn_feedback ADD by_owner boolean NOT NULL DEFAULT false;
      UPDATE turn_feedback f SET by_owner = true FROM conversation_heads h
        WHERE h.conversation_id = f.conversation_id AND h.user_id = f.given_by;
      ALTER TABLE turn_feedback DROP CONSTRAINT turn_feedback_pkey,
        ADD PRIMARY KEY (conversation_id, id, given_by, by_owner);

      ALTER TABLE turns ADD on_message text, ADD is_copy boolean NOT NULL DEFAULT false;
      ALTER TABLE model_steps ADD on_reply text;
      ALTER TABLE tool_executions ADD on_call text, ADD on_result text, ADD answered_by text;

      CREATE INDEX idx_turns_paused ON turns (conversation_id) WHERE state = 'paused';
      CREATE INDEX idx_turns_failed ON turns (ended_at) WHERE state = 'failed';
    `);
    await splitWordsAgain(runner);
  }
}

/** Latin letters and digits were one word with letters of another script beside them, and Korean words were whole. */
async function splitWordsAgain(runner: QueryRunner): Promise<void> {
  await runner.query(
    'DECLARE other_scripts CURSOR FOR SELECT * FROM search_texts WHERE octet_length(words) > length(words)',
  );
  for (;;) {
    const rows = (await runner.query(`FETCH ${TEXTS_AT_ONCE} FROM other_scripts`)) as SearchTextRow[];
    if (rows.length === 0) break;
    const changed = rows.flatMap((row) => {
      const words = wordsOf(row.words);
      return words.join(' ') === row.words ? [] : searchRows(row, words);
    });
    await runner.query(
      `INSERT INTO search_texts SELECT * FROM json_populate_recordset(NULL::search_texts, $1)
       ON CONFLICT (conversation_id, id) DO UPDATE SET words = excluded.words, is_indexed = false`,
      [JSON.stringify(changed)],
    );
  }
  await runner.query('CLOSE other_scripts');
}
