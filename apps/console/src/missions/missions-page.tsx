import { CalendarClock, Plus } from 'lucide-react';
import { useState } from 'react';
import { Loaded, ShowMore } from '../health/loaded';
import { POLL_MS, useListing } from '../shell/lists';
import { Page } from '../shell/page';
import { useSession } from '../shell/session';
import { Button } from '../ui/button';
import { Empty } from '../ui/states';
import { listMissions } from './mission-api';
import { MissionCard } from './mission-card';
import { MissionForm } from './mission-form';

export function MissionsPage() {
  const { client } = useSession();
  const missions = useListing(['lists', 'missions'], (cursor) => listMissions(client, cursor), POLL_MS);
  const [isCreating, setIsCreating] = useState(false);
  const create = (
    <Button look="primary" onClick={() => setIsCreating(true)}>
      <Plus /> New mission
    </Button>
  );
  const none = (
    <Empty icon={CalendarClock} title="You have no missions">
      A mission sends an agent the same goal on a schedule, or whenever you run it.
    </Empty>
  );
  return (
    <Page title="Missions" actions={create}>
      <div className="page">
        <div className="measure">
          <Loaded query={missions} none={none}>
            {(all) => all.map((mission) => <MissionCard key={mission.id} mission={mission} />)}
          </Loaded>
          <ShowMore query={missions} />
        </div>
      </div>
      {isCreating && <MissionForm onClose={() => setIsCreating(false)} />}
    </Page>
  );
}
