/** One simulated process: its clock, its link to the server, and whatever goes wrong with them. */
export class Process {
  isDead = false;
  /** The stretches of time in which it was dead, frozen or cut off. */
  troubles = [];
  /** When it was told to shut down. */
  stoppedAt = Infinity;
  frozenUntil = 0;
  /** Until then messages are lost, as on a connection that broke. */
  disconnectedUntil = 0;
  /** Until then messages are held up, as on a connection that survives. */
  blockedUntil = 0;
  losesAcknowledgementsUntil = 0;
  repeatsDeliveriesUntil = 0;
  /** By the name of a port's method, a fault that waits for its next call. */
  ambushes = {};
  inbox = [];
  lastArrival = { server: 0, client: 0 };

  constructor({ scheduler, chance }) {
    this.scheduler = scheduler;
    this.chance = chance;
    this.startedAt = scheduler.time;
    const skewMs = chance.between(-300, 300);
    this.clock = {
      now: () => scheduler.clock.now() + skewMs,
      elapsed: scheduler.clock.elapsed,
      after: (ms, ring) => this.setTimer(scheduler.time + Math.max(0, ms), ring),
    };
  }

  /** What `MemoryServer.connect` takes. */
  get linkEnd() {
    return { link: this, clock: this.clock, ids: this.chance };
  }

  get isUp() {
    return !this.isDead && !this.isWithin(this.disconnectedUntil);
  }

  crash() {
    this.isDead = true;
    this.troubles.push([this.scheduler.time, Infinity]);
  }

  /** `field` is one of those that end in "Until". False if it suffers from that already. */
  suffer(field, ms) {
    const { time } = this.scheduler;
    if (this.isDead || this.isWithin(this[field])) return false;
    this[field] = time + ms;
    if (['frozenUntil', 'disconnectedUntil', 'blockedUntil'].includes(field))
      this.troubles.push([time, time + ms]);
    return true;
  }

  watchCalls(port, method) {
    const call = port[method].bind(port);
    port[method] = (...args) => {
      this.ambushes[method]?.();
      this.ambushes[method] = undefined;
      return call(...args);
    };
  }

  toServer(arrive) {
    if (this.isUp) this.travel('server', arrive);
  }

  toClient(arrive, cargo) {
    const { chance } = this;
    const mayBeLost = cargo === 'acknowledgement' && this.isWithin(this.losesAcknowledgementsUntil);
    if (!this.isUp || (mayBeLost && chance.oneIn(3))) return;
    if ((cargo === 'request' || cargo === 'wake-up') && this.isWithin(this.repeatsDeliveriesUntil))
      this.scheduler.clock.after(chance.between(0, 3000), () => this.toClient(arrive));
    this.travel('client', () => {
      this.inbox.push(arrive);
      this.whenAwake(() => this.inbox.shift()());
    });
  }

  /** Messages keep their order. One that is on its way when the connection breaks is lost. */
  travel(towards, arrive) {
    const { scheduler, chance, lastArrival } = this;
    const latencyMs = chance.fraction() * (chance.oneIn(50) ? 40 : 4);
    lastArrival[towards] = Math.max(
      lastArrival[towards],
      Math.max(scheduler.time, this.blockedUntil) + latencyMs,
    );
    scheduler.at(lastArrival[towards], () => {
      if (!this.isWithin(this.disconnectedUntil)) arrive();
    });
  }

  setTimer(time, ring) {
    const timer = { ring };
    const cancel = this.scheduler.at(time, () => this.whenAwake(() => timer.ring?.()));
    return () => {
      timer.ring = undefined;
      cancel();
    };
  }

  /** After a freeze, overdue timers and waiting messages run in any order, so a timeout may beat its answer. */
  whenAwake(run) {
    if (this.isDead) return;
    if (!this.isWithin(this.frozenUntil)) return run();
    this.scheduler.at(this.frozenUntil + this.chance.fraction(), () => this.whenAwake(run));
  }

  isWithin(until) {
    return this.scheduler.time < until;
  }

  /** Whether it ran all that time, with no trouble. */
  wasWell(from, to) {
    const hadTrouble = this.troubles.some(([began, ended]) => began <= to && ended >= from);
    return this.startedAt <= from && this.stoppedAt > to && !hadTrouble;
  }

  /** For how long it has been free of trouble since a moment. */
  healthyMsSince(moment) {
    const { time } = this.scheduler;
    const overlaps = this.troubles.map(([from, to]) =>
      Math.max(0, Math.min(to, time) - Math.max(from, moment)),
    );
    return overlaps.reduce((left, ms) => left - ms, time - moment);
  }
}
