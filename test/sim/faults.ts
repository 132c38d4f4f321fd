import { cursorAt, sequenceOf } from '@threadlog/log';

/** Each gets the simulation and the place of one engine in its fleet. It says whether it could be dealt. */
const FAULTS = {
  crashes: ({ fleet }, place) => fleet.crash(place),
  shutdowns: ({ fleet }, place) => fleet.shutDown(place),
  freezes: (simulation, place) => afflict(simulation, place, 'frozenUntil'),
  'partitions that lose messages': (simulation, place) => afflict(simulation, place, 'disconnectedUntil'),
  'partitions that delay them': (simulation, place) => afflict(simulation, place, 'blockedUntil'),
  'partitions of the gateway': ({ people, chance }) =>
    people.gateway.suffer(chance.pick(['disconnectedUntil', 'blockedUntil']), chance.between(100, 8000)),
  'lost acknowledgements': (simulation, place) => afflict(simulation, place, 'losesAcknowledgementsUntil'),
  'repeated deliveries': (simulation, place) => afflict(simulation, place, 'repeatsDeliveriesUntil'),
  'stale reads': readStale,
  'outages of the provider': ({ world }) => world.beginOutage(),
};

/** These do most harm just as a request goes out, which a random moment seldom hits. */
const MAY_AMBUSH = ['crashes', 'freezes', 'partitions that lose messages', 'partitions that delay them'];

function afflict({ fleet, chance }, place, field) {
  return fleet.members[place].process.suffer(field, chance.between(100, chance.pick([2000, 8000, 15_000])));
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
  const anyPlace = () => chance.between(0, fleet.members.length - 1);
  let scapegoat;
  function deal() {
    if (!goesOn()) return;
    // One engine is often the only victim for a while. Some faults show only beside engines that are well.
    if (chance.oneIn(10)) scapegoat = chance.oneIn(3) ? undefined : anyPlace();
    const kind = chance.pick(Object.keys(FAULTS));
    const place = scapegoat ?? anyPlace();
    const strike = () => {
      if (goesOn() && FAULTS[kind](simulation, place)) dealt[kind]++;
    };
    const { ambushes } = fleet.members[place].process;
    if (MAY_AMBUSH.includes(kind) && !chance.oneIn(3))
      ambushes[chance.pick(['append', 'head', 'nudge', 'nudge'])] = strike;
    else strike();
    waitForNext();
  }
  waitForNext();
  return dealt;
}
