import type { Draft } from '@threadlog/events';
import { toMicros, toRowTime } from '@threadlog/history';

/** Imported rows of one time are ordered by their ids, which a copy changes. So copies are set a microsecond apart. */
export class V1Times {
  private readonly rowsAt = new Map<string, number>();

  apart(draft: Draft): Draft {
    if (draft.type !== 'V1RowImported') return draft;
    const { created_at: time } = draft.data;
    const earlier = this.rowsAt.get(time) ?? 0;
    this.rowsAt.set(time, earlier + 1);
    return { ...draft, data: { ...draft.data, created_at: toRowTime(toMicros(time) + earlier) } };
  }
}
