import { createEngine } from '@threadlog/runtime';
import { Process } from './process';

/** By place. A deploy that never ends, so each engine lacks an agent, and one agent has a single engine. */
const RELEASES = ['old', 'new', 'new'];

/** Three real engines, each in a simulated process. One that dies is replaced. */
export class Fleet {
  /** By engine id, also of those that are gone. */
  processes = new Map();
  members = [];

  constructor(simulation) {
    this.simulation = simulation;
  }

  async start() {
    for (const place of RELEASES.keys()) await this.launch(place);
  }

  async launch(place) {
    const { server, world, chance, violations } = this.simulation;
    const process = new Process(this.simulation);
    const { log, bus } = server.connect(process.linkEnd);
    const report = async () => violations.add('losses reported of a log that lost nothing');
    Object.assign(log, { losses: { ...log.losses, report } });
    process.watchCalls(log, 'append');
    process.watchCalls(log, 'head');
    process.watchCalls(bus, 'nudge');
    const logger = { warn() {}, error: (...entry) => this.noteError(...entry) };
    const agents = await world.agentsIn(process, RELEASES[place]);
    process.agents = agents;
    const engine = createEngine({ agents, log, bus, clock: process.clock, ids: chance, logger });
    this.processes.set(engine.id, process);
    this.members[place] = { engine, process };
    engine.start().catch(() => process.isDead || this.crash(place));
  }

  /** An engine may well fail to read the log in an outage, or be stopped with no time for a tool. Any other error is a fault. */
  noteError(ids, message) {
    if (!/^The log did not answer|leader is behind|^Stopping without a call's result/.test(message))
      this.simulation.violations.add('errors in an engine', ids.conversation_id, message);
  }

  crash(place) {
    const { chance, scheduler } = this.simulation;
    const { process } = this.members[place];
    if (process.isDead) return false;
    process.crash();
    scheduler.clock.after(chance.between(100, 8000), () => void this.launch(place));
    return true;
  }

  shutDown(place) {
    const member = this.members[place];
    if (member.engine.isStopping || member.process.isDead) return false;
    member.process.stoppedAt = this.simulation.scheduler.time;
    void member.engine.stop().then(() => this.members[place] === member && this.crash(place));
    return true;
  }
}
