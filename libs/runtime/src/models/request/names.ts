// Names and ids as a provider takes them. Each follows from the original alone, so that every request spells it alike.
import { hash } from 'node:crypto';
import { isCompatible } from './dialect';
import type { Dialect } from './dialect';

/** Readable, and still different for different originals. */
function plainName(name: string): string {
  const plain = name.replace(/[^\w-]/g, '_').replace(/^(?![A-Za-z])/, 'x');
  return `${plain.slice(0, 55)}_${hash('sha256', name).slice(0, 8)}`;
}

const TOOL_NAMES: Record<string, RegExp> = {
  anthropic: /^[\w-]{1,64}$/,
  openai: /^[\w-]{1,64}$/,
  google: /^[A-Za-z_][\w.-]{0,63}$/,
};
const TOOL_NAME_FOR_ALL = /^[A-Za-z_][\w-]{0,63}$/;

export function wireToolName(name: string, { provider }: Dialect): string {
  return (TOOL_NAMES[provider] ?? TOOL_NAME_FOR_ALL).test(name) ? name : plainName(name);
}

/** Anthropic has a rule for these too, which names such as `$filter` break. */
export function wireParameterName(name: string, { provider, model }: Dialect): string {
  const isClaude = provider === 'anthropic' || /claude/i.test(model);
  return !isClaude || /^[\w.-]{1,64}$/.test(name) ? name : plainName(name);
}

/** `isOwn` says that this model made the call. Some models work well only with their own form of id. */
export function wireCallId(id: string, isOwn: boolean, dialect: Dialect): string {
  const { callIds } = dialect.rules;
  if (callIds === 'own' && isOwn && isCompatible(dialect)) return id;
  const accepted = callIds === 'nine' ? /^[A-Za-z0-9]{9}$/ : /^[\w-]{1,40}$/;
  return accepted.test(id) ? id : hash('sha256', id, 'base64').replace(/\W/g, '').slice(0, 9);
}
