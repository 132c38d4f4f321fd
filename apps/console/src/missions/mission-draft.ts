import { pickBy } from 'es-toolkit/object';
import type { GatewayClient } from '@threadlog/api/client';
import { isUnconfirmed, statusOf } from '../health/words';
import { newKey } from '../ui/new-key';
import { createMission, editMission } from './mission-api';
import type { Mission, MissionFields } from './mission-api';

/** These say that fields made no mission: they are invalid, their agent is barred, or a hook blocks the goal. */
const REFUSALS_OF_FIELDS: unknown[] = [400, 403, 413, 422];

/** As a form gives a text back that nobody has touched. */
const asTyped = (text: string) => text.replace(/\r\n?/g, '\n').trim();

const fieldsOf = ({ name, goal, cron, timezone, agent }: Mission): MissionFields => ({
  name: asTyped(name),
  goal: asTyped(goal),
  cron: cron && asTyped(cron),
  timezone,
  agent,
});

/** What one form has saved so far. It sends only what was changed in it, so it undoes nobody else's edit. */
export class MissionDraft {
  private readonly key = newKey();
  /** A creation that got no answer, and so may have happened. */
  private unconfirmed?: MissionFields;
  /** A field is missing while it is not known whether its edit happened. */
  private saved?: { id: string; fields: MissionFields };

  constructor(
    private readonly client: GatewayClient,
    readonly original?: Mission,
  ) {
    this.saved = original && { id: original.id, fields: fieldsOf(original) };
  }

  async save(typed: MissionFields): Promise<void> {
    this.saved ??= await this.create(typed);
    const { saved } = this;
    const changes = pickBy(typed, (value, name) => value !== saved.fields[name]);
    if (Object.keys(changes).length === 0) return;
    try {
      await editMission(this.client, saved.id, changes);
    } catch (error) {
      if (isUnconfirmed(error)) saved.fields = pickBy(saved.fields, (_, name) => !(name in changes));
      throw error;
    }
  }

  /** The key gives the mission of an earlier try only for that try's fields, so those are sent again. */
  private async create(typed: MissionFields): Promise<{ id: string; fields: MissionFields }> {
    const fields = this.unconfirmed ?? typed;
    try {
      return { id: (await createMission(this.client, fields, this.key)).id, fields };
    } catch (error) {
      if (isUnconfirmed(error)) this.unconfirmed = fields;
      if (fields === typed || !REFUSALS_OF_FIELDS.includes(statusOf(error))) throw error;
      this.unconfirmed = undefined;
      return this.create(typed);
    }
  }
}
