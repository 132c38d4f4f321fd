import type { CheckedWork, UnreadableConversation } from '@threadlog/runtime';
import { brief, counted } from '../render';

type Checked = CheckedWork | UnreadableConversation;

interface Finding {
  kind: Checked['kind'];
  id: string;
  conversation_id: string;
  user_id?: string;
  tenant?: string;
  agent?: string;
  tool?: string;
  /** The beginning of the arguments, the message, or the mission's name. */
  text?: string;
  reason: string;
}

const COUNTED = {
  gate: 'gate',
  waiting_call: 'waiting call',
  queued_message: 'queued message',
  mission: 'mission',
};

/** What `--json` prints. It keeps only the beginning of each text, so its size follows the count of findings. */
export class CheckReport {
  readonly checked = { gate: 0, waiting_call: 0, queued_message: 0, mission: 0 };
  readonly broken: Finding[] = [];
  readonly unchecked: Finding[] = [];

  /** `redact` is for reasons, which may quote an error of the config's code. */
  add(work: Checked, redact: (text: string) => string): void {
    const findingOf = (reason: string) => ({ ...placeOf(work), reason: brief(redact(reason)) });
    if (work.unchecked !== undefined) this.unchecked.push(findingOf(work.unchecked));
    if (work.kind === 'conversation') return;
    if (work.kind !== 'running_turn') this.checked[work.kind]++;
    if (work.broken !== undefined) this.broken.push(findingOf(work.broken));
  }
}

function placeOf(work: Checked): Omit<Finding, 'reason'> {
  const { kind, conversationId: conversation_id } = work;
  if (work.kind === 'conversation') return { kind, id: conversation_id, conversation_id };
  const { id, owner, agent, tool, text } = work;
  const { userId: user_id, tenant } = owner;
  return { kind, id, conversation_id, user_id, tenant, agent, tool, text: brief(text) };
}

function renderFinding({ kind, id, conversation_id, user_id, tenant, agent, tool, text, reason }: Finding) {
  const owner = tenant === undefined ? user_id : `${user_id} of ${tenant}`;
  const what = [tool, text].filter(Boolean).join(' ');
  return [
    `  ${kind.replace('_', ' ')} ${brief(id)}  ${brief(what)}`,
    ...(owner === undefined
      ? []
      : [`    conversation ${conversation_id}, user ${brief(owner)}, agent ${agent}`]),
    `    ${reason}`,
  ].join('\n');
}

export function renderReport({ checked, broken, unchecked }: CheckReport): string {
  const section = (title: string, findings: Finding[]) =>
    findings.length > 0 ? [title, ...findings.map(renderFinding)] : [];
  const kinds = Object.keys(COUNTED) as (keyof typeof COUNTED)[];
  const counts = kinds.map((kind) => counted(checked[kind], COUNTED[kind])).join(', ');
  const isClear = broken.length + unchecked.length === 0;
  return [
    ...section(`This config would break ${broken.length}:`, broken),
    ...section(`Could not check ${unchecked.length}:`, unchecked),
    `${isClear ? 'This config breaks nothing that is open. ' : ''}Looked at ${counts}.`,
  ].join('\n');
}
