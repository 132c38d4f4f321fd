import { randomUUID } from 'node:crypto';
import { Storage } from './storage';

/** A database with v1's two tables. */
export class V1Storage {
  static async create() {
    const v1 = new V1Storage();
    v1.storage = await Storage.create();
    v1.url = v1.storage.databaseUrl;
    await v1.sql(`
      CREATE TABLE conversations (
        id uuid PRIMARY KEY, channel text NOT NULL, user_id text NOT NULL, thread_id text,
        started_at timestamptz NOT NULL DEFAULT now(), last_activity timestamptz NOT NULL DEFAULT now(),
        metadata jsonb NOT NULL DEFAULT '{}', source_channel text);
      CREATE TABLE conversation_messages (
        id uuid PRIMARY KEY, conversation_id uuid NOT NULL REFERENCES conversations ON DELETE CASCADE,
        role text NOT NULL, content text NOT NULL, created_at timestamptz NOT NULL DEFAULT now())`);
    return v1;
  }

  sql(text, values) {
    return this.storage.sql(text, values);
  }

  /** Each row is `[role, content, seconds after 09:00, id?]`. */
  async add(rows, { id = randomUUID(), user = 'admin', metadata = {} } = {}) {
    await this.sql(
      `INSERT INTO conversations VALUES ($1, 'telegram', $2, 'chat 7', '2026-03-01T08:00:00.000001Z', now(), $3)
       ON CONFLICT (id) DO UPDATE SET last_activity = now()`,
      [id, user, metadata],
    );
    for (const [role, content, seconds, rowId = randomUUID()] of rows) {
      await this.sql(
        `INSERT INTO conversation_messages
         VALUES ($1, $2, $3, $4, '2026-03-01T09:00:00Z'::timestamptz + make_interval(secs => $5))`,
        [rowId, id, role, content, seconds],
      );
    }
    return id;
  }

  destroy() {
    return this.storage.destroy();
  }
}
