import { useQueryClient } from '@tanstack/react-query';
import { uniq } from 'es-toolkit/array';
import { useState } from 'react';
import { missionNameKey } from '../conversations/title';
import { useAction } from '../health/use-action';
import { refreshLists, useAgents } from '../shell/lists';
import { useSession } from '../shell/session';
import { Field, fieldText, FormDialog } from '../ui/dialog';
import type { Mission, MissionFields } from './mission-api';
import { MissionDraft } from './mission-draft';

function missionIn(form: FormData): MissionFields {
  const text = (name: string) => fieldText(form, name);
  const [name, goal, timezone] = [text('name'), text('goal'), text('timezone')];
  return { name, goal, timezone, cron: text('cron') || null, agent: text('agent') || null };
}

/** Makes a mission, or edits the one that it is given. */
export function MissionForm({ mission: latest, onClose }: { mission?: Mission; onClose: () => void }) {
  const { client } = useSession();
  const queries = useQueryClient();
  const [draft] = useState(() => new MissionDraft(client, latest));
  const mission = draft.original;
  const agents = uniq([...(mission?.agent ? [mission.agent] : []), ...(useAgents()?.names ?? [])]);
  const save = useAction(
    async (fields: MissionFields) => {
      await draft.save(fields);
      if (mission) void queries.invalidateQueries({ queryKey: missionNameKey(mission.id) });
      void refreshLists(queries);
      onClose();
    },
    { undone: 'Not saved.' },
  );
  return (
    <FormDialog
      title={mission ? 'Edit the mission' : 'New mission'}
      confirm="Save"
      action={save}
      onConfirm={(form) => save.run(missionIn(form))}
      onClose={onClose}
    >
      <Field label="Name">
        <input name="name" defaultValue={mission?.name} required />
      </Field>
      <Field label="Goal" hint="The message that the agent gets each time.">
        <textarea name="goal" rows={3} defaultValue={mission?.goal} required />
      </Field>
      <Field
        label="Schedule"
        hint="A cron pattern: 0 9 * * 1-5 is 9:00 on weekdays. Leave it empty to run it only by hand."
      >
        <input name="cron" className="mono" defaultValue={mission?.cron ?? ''} spellCheck={false} />
      </Field>
      <div className="pair">
        <Field label="Time zone">
          <input
            name="timezone"
            defaultValue={mission?.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone}
            required
          />
        </Field>
        <Field label="Agent">
          <select name="agent" defaultValue={mission?.agent ?? ''}>
            <option value="">The default agent</option>
            {agents.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </Field>
      </div>
    </FormDialog>
  );
}
