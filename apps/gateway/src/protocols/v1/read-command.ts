import type { ResolveGate } from '@threadlog/events';

type Resolution = ResolveGate['resolution'];

export type PageCommand =
  | { kind: 'stop' }
  | { kind: 'other' }
  /** A plain word is an answer only while a gate is open. */
  | { kind: 'answer'; resolution: Resolution; reason?: string; isPlainWord: boolean };

const ANSWERS: [Resolution, RegExp][] = [
  ['approved', /^(\/?(yes|y|approve)|ok)$/],
  ['approved_always', /^(\/?(always|a)|(yes|approve) always)$/],
  ['denied', /^(\/?(no|n|deny)|reject|cancel)$/],
];

/** All that v1 knows. Any other text that begins with a slash, such as a path, is a message. */
const OTHER_COMMANDS = new Set(
  `? approve cancel clear compact create debug exit expected heartbeat help job jobs list model models new ping plan
   progress quit reasoning redo restart resume shutdown skills status suggest summarize summary thread tools undo
   version`.split(/\s+/),
);

export function readCommand(content: string): PageCommand | undefined {
  const text = content.trim().toLowerCase();
  const [resolution] = ANSWERS.find(([, pattern]) => pattern.test(text)) ?? [];
  if (resolution) return { kind: 'answer', resolution, isPlainWord: !text.startsWith('/') };
  const [, verb, reason] = /^\/(approve|deny)\s+(.+)$/is.exec(content.trim()) ?? [];
  if (verb) {
    const approves = verb.toLowerCase() === 'approve';
    // With no gate open, "/deny the rumour" is a message, since `/deny` is not among v1's commands below.
    return { kind: 'answer', resolution: approves ? 'approved' : 'denied', reason, isPlainWord: !approves };
  }
  const name = /^\/(\S+)/.exec(text)?.[1] ?? '';
  if (name === 'interrupt' || name === 'stop') return { kind: 'stop' };
  return OTHER_COMMANDS.has(name) ? { kind: 'other' } : undefined;
}
