/** The invariants of the order of events. Each is checked against the chat as it was just before the event. */
export function checkOrder(chat, event, violations) {
  const { type, turnid, data, version } = event;
  const check = (holds, kind) => holds || violations.add(kind, chat.id, `v${version}`);
  const turn = chat.turnOf(turnid);
  check(version === chat.version + 1, 'holes and forks in the log');
  switch (type) {
    case 'MessageReceived':
      return check(!chat.reports.has(data.job?.call_id), 'jobs reported twice');
    case 'MessageJoined': {
      const { host, agent, ending, isMeantFor } = chat.turnOf(data.message_id);
      check(isMeantFor === turnid && turn === chat.open, 'steers joined to the wrong turn');
      return check(!host && !agent && !ending, 'steers read twice');
    }
    case 'ThreadStarted':
      return check(!turn.host, 'steers read twice');
    case 'ActionStarted':
    case 'ToolStepStarted':
      return check(turn === chat.open && !turn.isStopping, 'calls or steps started after a stop');
    case 'StepCompleted':
      check(!chat.isWithPerson && !turn.isWithPerson, 'models answered in place of a person');
      return check(data.execution_id !== turn.runId || data.agent === turn.agent, 'handoffs ignored');
    case 'ThreadCompleted': {
      // A turn that goes to a person has no further step, so its steers get turns of their own.
      const isUnread = ({ isMeantFor, host, ending }) => isMeantFor === turnid && !host && !ending;
      check(turn.isWithPerson || !chat.turns.some(isUnread), 'turns completed with a steer unread');
      return check(!turn.isStopping, 'turns completed after a stop');
    }
  }
}
