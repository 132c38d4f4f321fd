import { useQueryClient } from '@tanstack/react-query';
import { uniq } from 'es-toolkit/array';
import { isMatch } from 'es-toolkit/compat';
import { useState } from 'react';
import { useAction } from '../health/use-action';
import { refreshLists, useAgents } from '../shell/lists';
import { useSession } from '../shell/session';
import { Field, fieldText, FormDialog } from '../ui/dialog';
import { newKey } from '../ui/new-key';
import { createMission, editMission } from './mission-api';
import type { Mission, MissionFields } from './mission-api';

function missionIn(form: FormData): MissionFields {
  const text = (name: string) => fieldText(form, name);
  const [name, goal, timezone] = [text('name'), text('goal'), text('timezone')];
  return { name, goal, timezone, cron: text('cron') || null, agent: text('agent') || null };
}

/** Makes a mission, or edits the one that it is given. */
export function MissionForm({ mission, onClose }: { mission?: Mission; onClose: () => void }) {
  const { client } = useSession();
  const queries = useQueryClient();
  const agents = uniq([...(mission?.agent ? [mission.agent] : []), ...(useAgents()?.names ?? [])]);
  const [key] = useState(newKey);
  const save = useAction(
    async (fields: MissionFields) => {
      // After an answer was lost, the same key gives the mission of the first try, whatever was typed since.
      const saved = mission ?? (await createMission(client, fields, key));
      if (mission || !isMatch(saved, fields)) await editMission(client, saved, fields);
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
