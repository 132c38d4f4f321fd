// Servers give one status to errors of every kind, so it is mostly their words that tell them apart.
import { isFilterRefusal } from '../core/context/withheld';

/**
 * - `passing`: the provider is in trouble, and a wait may cure that.
 * - `garbled`: the provider could not read the call that its own model wrote. Another try may do better.
 * - `exhausted`: the account has nothing left, the model is gone or its server is broken for good, so only another model can help.
 * - `overflow`: the request is too long for the model.
 * - `filtered`: the provider's content filter refused it.
 * - `refused`: anything else.
 */
export type ErrorKind = 'passing' | 'garbled' | 'exhausted' | 'overflow' | 'filtered' | 'refused';

interface Signs {
  message: string;
  /** Such as `rate_limit_error` or `ECONNRESET`. */
  codes: string[];
  /** An error inside a stream, or of the network, may have none. */
  status?: number;
  /** The provider's package says so. */
  isRetryable: boolean;
  waitMs?: number;
}

const REJECTED_CALL = [
  /tool_use_failed|output_parse_failed|failed to (call a function|parse (tool call|input at pos))/i,
  /error parsing tool call|tool call validation failed|invalid sequence as part of ToolUse/i,
];

/** Not "billing" or "quota" alone: Gemini and Groq say those of a limit per minute too. */
const CLOSED_ACCOUNT = [
  /insufficient[ _](quota|balance|credits?|funds)|credit balance is too low|out of (credits|funds)|Arrearage/i,
  /credits (are|have been) (depleted|exhausted)|used all available credits|exceeded_current_quota/i,
  /(reached|hit|exceeded) (your|its|the) [\w ]{0,40}(usage|spend|spending|credit) (limit|cap)/i,
  /(usage|spend|spending|credit|key)[ _](limit|cap)[ _](has been )?(reached|exceeded)/i,
  /billing[ _](hard[ _]limit|not[ _]active|disabled|error)|requires billing|INVALID_PAYMENT_INSTRUMENT/i,
  /budget[ _](has been |limit )?exceeded|ExceededBudget/i,
  /\b(organi[sz]ation|account|project|workspace|subscription|consumer)( \S{1,80})? (has been|is|was) (disabled|deactivated|suspended|restricted|archived)/i,
  /account_deactivated|access_terminated|organization_restricted|CONSUMER_SUSPENDED/i,
];

const LONG_QUOTA = [
  /per[ _-]?(day|week|month)|\b(daily|weekly|monthly) [\w -]{0,30}(limit|quota)|per 86400s/i,
  /calls \/ month|out of call volume quota/i,
  // Gemini's quota for a model that the account's tier does not have.
  /quota exceeded.{0,200}\blimit: 0\b/i,
];
const LONGEST_PASSING_WAIT_MS = 3_600_000;

const MODEL_IS_GONE = [
  /model_?(not_?(found|available)|decommissioned|deprecated|retired)|DeploymentNotFound|invalid_model/i,
  /\b(models?|deployment)\b\S{0,200}( \S{1,200}){0,2} (has been |is |was )(decommissioned|deprecated|retired|discontinued|removed|shut down|no longer (available|supported|served))/i,
  /\bmodels?\b\S{0,200}( \S{1,200})? (is |was )?(not found|(does )?not exist)/i,
  /(unknown|invalid|no such|not a valid|not found the) model\b(?! (param|input|output|request))|model identifier is invalid/i,
  /end of (its )?life|marked by provider as legacy|no endpoints found for /i,
  // All that Anthropic says is the model's name.
  /^model: .{0,200}not_found_error/,
];

/** OpenAI and Groq say this of a request that is larger than a whole minute's limit. */
const OVER_WHOLE_LIMIT = /request too large|required for long context/i;
const OVERFLOWS = [
  /context[ _](length|window|size|limit)/i,
  /(prompt|input) (is )?too (long|large)|prompt exceeds max/i,
  /maximum (prompt|allowed input|model) length|max_(model_len|seq_len)|range of input length/i,
  /token (count|limit).{0,60}exceed|exceed.{0,20}token limit|too many (input )?tokens/i,
  /reduce the length of the messages|tokens.{0,40}must be <=/i,
];

/** A limit of tokens per minute is worded much like an overflow, so these are looked for first. */
const THROTTLED =
  /overloaded|throttl|rate[ _-]?limit|too many (concurrent )?(requests|connections)|please wait|per min|RESOURCE_EXHAUSTED/i;

const PASSING_CODE = /^(overloaded|rate_limit|Throttl|ServiceQuotaExceeded|server_error)/;
/** Their messages quote parts of the request, where any word may stand. */
const BAD_REQUESTS = [400, 401, 404, 422];

/** Local servers give most of these the status 500, and the packages take every failed connection for a passing one. */
const INCURABLE = [
  /jinja|(chat|prompt)[ _]template|template ?error|\btemplate: |raise_exception|roles must alternate/i,
  /(unknown|unsupported)[ _]param|does not support|input is not supported|requires more system memory/i,
  /\bCERT_[A-Z]|_CERT\b|_CERT_|UNABLE_TO_VERIFY_LEAF|ERR_SSL_WRONG_VERSION|ERR_INVALID_URL|UND_ERR_INVALID_ARG/,
];

/** Bedrock's 424 is a failure of its model, Groq's 498 a lack of capacity, and Google's 499 a call that it cancelled. */
const PASSING_REFUSALS = [408, 424, 425, 498, 499];
const LASTING_FAILURES = [501, 505];

const TROUBLE = [
  /api_error|server[ _]?(error|exception)|internal (error|failure)|ModelStreamError|ModelNotReady|bad gateway/i,
  /unavailable|capacity|\bbusy\b|time[d ]{0,2}out|deadline.exceeded|try (your request )?again|retry your request/i,
  /unexpected error|error (occurred )?while processing|unable to process your request|upstream/i,
  /fetch failed|socket hang up|premature.close|network.(error|connection)|connection (error|reset|closed|lost)|disconnected/i,
  /UND_ERR|\bE(CONN[A-Z]+|PIPE|AI_AGAIN|NOTFOUND|NETUNREACH|HOSTUNREACH)\b|ERR_HTTP2_/,
];

export function kindOf({ message, codes, status, isRetryable, waitMs = 0 }: Signs): ErrorKind {
  const told = [message, ...codes].join(' ');
  const says = (wordings: RegExp[]) => wordings.some((wording) => wording.test(told));
  const hasStatus = (statuses: number[]) => status !== undefined && statuses.includes(status);
  // First, since it may quote whatever the model wrote.
  if (says(REJECTED_CALL)) return 'garbled';
  if (status === 402 || says(CLOSED_ACCOUNT)) return 'exhausted';
  if (status === 410 || (status !== 503 && says(MODEL_IS_GONE))) return 'exhausted';
  const mayBeALimit = !hasStatus(BAD_REQUESTS);
  if (mayBeALimit && (says(LONG_QUOTA) || waitMs > LONGEST_PASSING_WAIT_MS)) return 'exhausted';
  if (status === 413 || OVER_WHOLE_LIMIT.test(told)) return 'overflow';
  if (status === 429 || (mayBeALimit && THROTTLED.test(told))) return 'passing';
  if (says(OVERFLOWS)) return 'overflow';
  if (isFilterRefusal(told)) return 'filtered';
  const isServersFault = isRetryable || (status ?? 0) >= 500;
  if (says(INCURABLE) || hasStatus(LASTING_FAILURES)) return isServersFault ? 'exhausted' : 'refused';
  if (isRetryable || codes.some((code) => PASSING_CODE.test(code))) return 'passing';
  const mayPass = status === undefined ? says(TROUBLE) : status >= 500 || hasStatus(PASSING_REFUSALS);
  return mayPass ? 'passing' : 'refused';
}
