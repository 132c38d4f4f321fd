import { cursorAt, sequenceOf } from '@threadlog/log';

/** Each gets the simulation and the place of one engine in its fleet. It says whether it could be dealt. */
const FAULTS = {
  crashes: ({ fleet }, place) => fleet.crash(place),
  shutdowns: ({ fleet }, place) => fleet.shutDown(place),
  freezes: (simulation, place) => afflict(simulation, place, 'frozenUntil'),
  partitions: (simulation, place) =>
    afflict(simulation, place, simulation.chance.pick(['disconnectedUntil', 'blockedUntil'])),
  'partitions of the gateway': ({ people, chance }) =>
    people.gateway.suffer(chance.pick(['disconnectedUntil', 'blockedUntil']), chance.between(100, 8000)),
  'lost acknowledgements': (simulation, place) => afflict(simulation, place, 'losesAcknowledgementsUntil'),
  'repeated deliveries': (simulation, place) => afflict(simulation, place, 'repeatsDeliveriesUntil'),
  'stale reads': readStale,
};

function afflict({ fleet, chance }, place, field) {
  return fleet.members[place].process.suffer(field, chance.between(100, chance.pick([2000, 15_000])));
}

/** As after an election: the new leader lacks the newest events for a moment, and the next election is some way off. */
function readStale(simulation) {
  const { server, scheduler, chance } = simulation;
  if (scheduler.time < simulation.readsAreStaleUntil + 4000) return false;
  simulation.readsAreStaleUntil = scheduler.time + chance.between(20, 2000);
  server.events.readableUpTo = cursorAt(Math.max(0, sequenceOf(server.events.end) - chance.between(0, 40)));
  scheduler.at(simulation.readsAreStaleUntil, () => (server.events.readableUpTo = undefined));
  return true;
}

/** Deals faults while `goesOn`. Some come in a burst, so that they overlap. Returns how many of each it has dealt. */
export function dealFaults(simulation, goesOn) {
  const { scheduler, chance, fleet } = simulation;
  const dealt = Object.fromEntries(Object.keys(FAULTS).map((kind) => [kind, 0]));
  const waitForNext = () => scheduler.clock.after(chance.between(0, chance.pick([300, 3000, 15_000])), deal);
  function deal() {
    if (!goesOn()) return;
    const kind = chance.pick(Object.keys(FAULTS));
    if (FAULTS[kind](simulation, chance.between(0, fleet.members.length - 1))) dealt[kind]++;
    waitForNext();
  }
  waitForNext();
  return dealt;
}
