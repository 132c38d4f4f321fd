import { CalendarClock, Plus } from 'lucide-react';
import { useState } from 'react';
import { Loaded, ShowMore } from '../health/loaded';
import { POLL_MS, useListing } from '../shell/lists';
import { Page } from '../shell/page';
import { useSession } from '../shell/session';
import { Button } from '../ui/button';
import { FilterForm, OwnerFields } from '../ui/filter-form';
import { Empty } from '../ui/states';
import { useFilters } from '../ui/use-filters';
import { listMissions } from './mission-api';
import { MissionCard } from './mission-card';
import { MissionForm } from './mission-form';

export function MissionsPage() {
  const { client, admin } = useSession();
  const [{ whose, user, tenant }, changeFilters] = useFilters<'whose' | 'user' | 'tenant'>();
  const isEveryones = admin && whose === 'everyone';
  const query = isEveryones ? { everyone: true, user, tenant } : {};
  const missions = useListing(
    ['lists', 'missions', query],
    (cursor) => listMissions(client, { ...query, cursor }),
    // Each page of everyone's goes through all their keys, which is too much to poll.
    isEveryones ? undefined : POLL_MS,
  );
  const [isCreating, setIsCreating] = useState(false);
  const actions = (
    <>
      {admin && (
        <Button onClick={() => changeFilters({ whose: isEveryones ? '' : 'everyone', user: '', tenant: '' })}>
          {isEveryones ? 'Only mine' : 'Everyone’s'}
        </Button>
      )}
      <Button look="primary" onClick={() => setIsCreating(true)}>
        <Plus /> New mission
      </Button>
    </>
  );
  const none = (
    <Empty icon={CalendarClock} title={isEveryones ? 'No mission matches' : 'You have no missions'}>
      A mission sends an agent the same goal on a schedule, or whenever you run it.
    </Empty>
  );
  return (
    <Page title={isEveryones ? 'Everyone’s missions' : 'Missions'} actions={actions}>
      <div className="page">
        <div className="measure">
          {isEveryones && (
            <FilterForm label="Missions" submit="Search" onSubmit={() => void missions.refetch()}>
              <OwnerFields />
            </FilterForm>
          )}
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
