// Names are those of OpenTelemetry's GenAI conventions. What they lack begins with `threadlog.`.
import type { Attributes } from '@opentelemetry/api';
import { firstBytes } from '@threadlog/events';
import type { EventData, Totals } from '@threadlog/events';
import type { FollowedToolStep } from '@threadlog/turn';

const PROVIDER_NAMES = new Map([
  ['google', 'gcp.gemini'],
  ['amazon-bedrock', 'aws.bedrock'],
  ['azure', 'azure.ai.openai'],
  ['mistral', 'mistral_ai'],
  ['xai', 'x_ai'],
]);

const NAME_BYTES = 128;

/** A model or a recorder may give any text as a name. */
export const shortName = (name: string) => firstBytes(name, NAME_BYTES);

export function ofModel({ provider, model }: { provider?: string; model?: string }): Attributes {
  return {
    'gen_ai.provider.name': provider && shortName(PROVIDER_NAMES.get(provider) ?? provider),
    'gen_ai.request.model': model && shortName(model),
  };
}

const inUsd = ({ cost_usd }: Totals) => (cost_usd === null ? undefined : Number(cost_usd));

const ofTotals = (prefix: string, totals: Totals): Attributes => ({
  [`${prefix}.input_tokens`]: totals.usage.input_tokens,
  [`${prefix}.output_tokens`]: totals.usage.output_tokens,
  [`${prefix}.cache_read.input_tokens`]: totals.usage.cache_read_tokens,
  [`${prefix}.cache_creation.input_tokens`]: totals.usage.cache_write_tokens,
  'threadlog.cost_usd': inUsd(totals),
});

/** The conventions have no name for cost. This is the one that back ends read. */
export const ofChatTotals = (totals: Totals): Attributes => ({
  ...ofTotals('gen_ai.usage', totals),
  'gen_ai.usage.cost': inUsd(totals),
});

/** Back ends add up `gen_ai.usage.*` over all spans, and these repeat what the spans below have. */
export const ofAgentTotals = (totals: Totals) => ofTotals('threadlog.usage', totals);

export const ofToolStep = ({ name, status, attempts, sleepsUntil }: FollowedToolStep): Attributes => ({
  'threadlog.step.name': shortName(name),
  'threadlog.step.status': status,
  'threadlog.step.attempts': attempts,
  'threadlog.step.sleeps_until': sleepsUntil,
});

export const ofJob = (job: NonNullable<EventData<'MessageReceived'>['job']>): Attributes => ({
  'threadlog.job.tool': shortName(job.action_name),
  'threadlog.job.call_id': job.call_id,
  'threadlog.job.turn_id': job.turn_id,
  'threadlog.job.outcome': job.outcome,
});

/** A recorded loop may give prose as a reason, and that is content. */
export const asCode = (reason: string) => (/^[a-z][a-z_-]{0,39}$/i.test(reason) ? reason : '_OTHER');
