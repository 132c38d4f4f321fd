/** An engine that has been well for this long has been heard by the others. */
const HEARD_WITHIN_MS = 3000;
/** Somewhat less than the time for which engines wait for one that has gone. */
const RESTART_MS = 15_000;

const showsMissingAgent = ({ data }) =>
  data.outdated !== undefined || data.reason === 'unknown_tool' || /has no agent/.test(data.error ?? '');

/** The invariants of engines that differ in their agents: work comes to grief only if its agent has no engine. */
export class DeployWitness {
  constructor(simulation) {
    this.simulation = simulation;
  }

  checkRefusal(chat, agent, askedAt) {
    const { fleet, people, scheduler, violations } = this.simulation;
    const isWell = (process) => process.wasWell(askedAt - HEARD_WITHIN_MS, scheduler.time);
    const hasWellEngine = fleet.members.some(({ process }) => process.agents.find(agent) && isWell(process));
    if (hasWellEngine && isWell(people.gateway))
      violations.add('messages refused though an engine had their agent', chat.id, agent);
  }

  /** A turn whose agent had long been without an engine is marked, and may then end in any way. */
  checkEvent(chat, event) {
    const { fleet, violations } = this.simulation;
    const { type, turnid, data } = event;
    if (type === 'MessageReceived') return this.checkAddressee(chat, event);
    const turn = chat.turnOf(turnid);
    if (!turn || turn.hasLostAgent || turn.isWithPerson || data.by_person) return;
    const agent = turn.agent ?? data.agent;
    const isClaim = type === 'ThreadStarted' || type === 'ThreadResumed';
    const isWronglyClaimed = isClaim && !fleet.processes.get(data.engine_id).agents.find(agent);
    if (!isWronglyClaimed && !showsMissingAgent(event)) return;
    turn.hasLostAgent = true;
    // Every engine has `default`, so what is missing there is the agent that it hands over to, or its member.
    const [, missingOfDefault = 'intern'] = data.action_name?.split('transfer_to_') ?? [];
    if (this.wasJustHeardOf(agent === 'default' ? missingOfDefault : agent))
      violations.add('work done by an engine that lacks its agent', chat.id, `${type} v${event.version}`);
  }

  /** A message that names no agent goes to the one that has the conversation, unless that is gone. */
  checkAddressee(chat, { turnid, data, version }) {
    const { agent = 'default' } = chat;
    const followsAssignment = !data.names_agent && chat.offered.get(turnid)?.isSteer === false;
    const mayBeGone = () => ['added', 'dropped'].includes(agent) && !this.wasJustHeardOf(agent);
    if (followsAssignment && data.agent !== agent && !mayBeGone())
      this.simulation.violations.add('handoffs ignored', chat.id, `v${version}`);
  }

  /** Whether, within the time of a restart, an engine with the agent was well together with all those without it. */
  wasJustHeardOf(agent) {
    const { fleet, scheduler } = this.simulation;
    const lacksIt = ({ agents }) => !agents.find(agent);
    const lacking = fleet.members.filter(({ process }) => lacksIt(process)).length;
    const processes = [...fleet.processes.values()];
    for (let from = scheduler.time - RESTART_MS; from < scheduler.time - HEARD_WITHIN_MS; from += 500) {
      const well = processes.filter((process) => process.wasWell(from, from + HEARD_WITHIN_MS));
      if (well.filter(lacksIt).length === lacking && well.length > lacking) return true;
    }
    return false;
  }
}
