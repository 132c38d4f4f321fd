import { Controller, NotFoundException } from '@nestjs/common';
import { asShape } from '@threadlog/api';
import { Notes, randomIds, systemClock } from '@threadlog/log';
import { NatsLog } from '@threadlog/log-nats';
import { REQUEST_PATIENCE } from '../conversations/conversations';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { eventTime } from './present';

/** The caller's own notes. They need neither an engine nor the database. */
@Controller()
export class MemoriesController {
  private readonly notes: Notes;

  constructor(private readonly log: NatsLog) {
    this.notes = new Notes({ log, clock: systemClock, ids: randomIds }, REQUEST_PATIENCE);
  }

  @Route('GET /api/memories', 'All that agents remember of the caller, newest first', { gives: 'Memories' })
  async list({ caller }: Input) {
    const notes = await this.log.shareOf(caller, REQUEST_PATIENCE).run(() => this.notes.list(caller));
    const items = notes
      .toReversed()
      .map((note) => asShape('Memory', { ...note, created_at: eventTime(note.created_at) }));
    return { items, next_cursor: null };
  }

  @Route('DELETE /api/memories/:id', 'Remove a note, so that no later turn has it', { status: 204 })
  async remove({ caller, id }: Input): Promise<void> {
    if (!(await this.notes.remove(caller, id))) throw new NotFoundException('Memory not found.');
  }
}
