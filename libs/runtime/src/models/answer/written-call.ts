// A server that fails to parse its model's call passes it on as text. It is recognised here, and never read as a call.
import { escapeRegExp } from 'es-toolkit/string';
import { withoutCode } from './markers';

/** What a request gave the model. */
export interface Offer {
  hasTools: boolean;
  /** Undefined if no tool has this name, as its own or on the wire. */
  wireNameOf: (name: string) => string | undefined;
  /** JSON is then the answer, however much it looks like a call. */
  expectsJson: boolean;
}

/** How each family of models begins a call. */
export const CALL_OPENINGS = [
  // Qwen, Hermes, GLM, Granite, Claude, MiniMax, Seed, Nemotron and LongCat
  ...['<function', '<tool_call', '<tool_use', '<invoke', '<minimax:tool_call', '<seed:tool_call'],
  ...['<TOOLCALL', '<longcat_tool_call'],
  // Mistral, and LM Studio's own form
  ...['[TOOL_CALL', '[TOOL_REQUEST'],
  // DeepSeek
  ...['<｜tool▁call', '<｜DSML｜', '<|DSML|'],
  // Kimi, Gemma, LFM, Llama, Command and InternLM
  ...['<|tool_call', '<start_function_call', '<|python_', '<|START_ACTION', '<|action_start'],
  // Harmony
  ...['<|channel|>commentary', '<|channel|>analysis to='],
  // Gemini
  ...['```tool_', '<tool_code'],
];
export const JSON_CALL_OPENINGS = ['{"name"', '[{"name"', '{"type": "function"', '{"type":"function"'];

/** These have no mark of their own that a stream could be held at. */
const PLAIN_OPENINGS = String.raw`\bto=functions\.|\bfunctools(?=\[)|\b(?:print\()?default_api[.:]`;
const JSON_OPENING = String.raw`^(?:\[\s{0,20})?\{\s{0,20}"(?=(?:name|type|id|tool\w{0,8}|function\w{0,5}|action|arguments|parameters)")`;
const OPENING = new RegExp(
  `${CALL_OPENINGS.map(escapeRegExp).join('|')}|${PLAIN_OPENINGS}|(?<json>${JSON_OPENING})`,
  'gm',
);

/** Markup has the name this soon after its opening. */
const HEAD_LENGTH = 400;
/** The forms' own words and signs, between an opening and the name. Each form has at most a few. */
const BEFORE_NAME =
  /^(?:<name>|<tool_name>|<[|｜][^<>]{1,30}>|<?(?:[|｜]DSML[|｜])?invoke name=|<function=|name=|to=|call:|print\(|function(?=<)|[\s="'[])/;
const REST_OF_OPENING = /^[\w▁]{0,30}[|｜]?[>\]\n]/;
/** A name that its arguments follow, or the end. In a sentence, words would. */
const NAME = /^([^\s"'<>()[\]{}]+)["']?\s?\/?>?\s*(?:[<{([`]|json|code\b|$)/;
const JSON_NAME =
  /"(?:name|tool|tool_name|function|action)":\s{0,20}"([^"]{1,200})"(?!,\s{0,20}"description")/g;
const JSON_ARGUMENTS = /"(?:arguments|parameters|params|args|(?:tool_|action_)?input)":/;
/** Llama's form of a call is all of its reply. */
const PYTHON_CALL = /^\[?([\w.-]{1,200})\((?:\w{1,200} ?=|\{|\))/;
const ONLY_A_FENCE = /^```(?:json|xml)?\n([^`]*)```$/;

/** The wire name of the offered tool whose call the reply has as text. A reply that explains such markup has none. */
export function toolCalledInText(reply: string, offer: Offer): string | undefined {
  if (!offer.hasTools) return undefined;
  const text = (ONLY_A_FENCE.exec(reply.trim())?.[1] ?? reply).trim();
  for (const name of namesCalledIn(text, offer.expectsJson)) {
    const tool =
      offer.wireNameOf(name) ??
      offer.wireNameOf(name.replace(/^(functions|default_api)[.:]|:\d+$|\.call$/g, ''));
    if (tool !== undefined) return tool;
  }
  return undefined;
}

function* namesCalledIn(text: string, expectsJson: boolean): Generator<string> {
  if (/[)\]]$/.test(text)) yield* PYTHON_CALL.exec(text)?.slice(1) ?? [];
  const openings = [...text.matchAll(OPENING)];
  if (openings.length === 0) return;
  const prose = withoutCode(text, (code) => code.startsWith('```tool_'));
  const isJson = /^(\{|\[\s*[{"])/.test(text);
  for (const [order, { index, 0: opening, groups }] of openings.entries()) {
    const isInCode = prose[index] !== text[index];
    if (isInCode || (isJson && index > 0) || isExplained(text, index)) continue;
    const start = index + opening.length;
    // JSON within a call may look like another opening, but each stretch is read only once or twice.
    const call = text.slice(index, openings[order + 2]?.index);
    if (groups?.json === undefined) yield* namesAfterOpening(text.slice(start, start + HEAD_LENGTH), call);
    else if (!expectsJson && JSON_ARGUMENTS.test(call)) yield* namesInJson(call);
  }
}

function namesAfterOpening(head: string, call: string): string[] {
  let rest = head.replace(REST_OF_OPENING, '');
  while (BEFORE_NAME.test(rest)) rest = rest.replace(BEFORE_NAME, '');
  return rest.startsWith('{') ? namesInJson(call) : (NAME.exec(rest)?.slice(1) ?? []);
}

const namesInJson = (call: string) => [...call.matchAll(JSON_NAME)].flatMap((match) => match.slice(1));

/** A call begins the reply, follows a whole sentence or ends the reply. Markup that is spoken of has words around it. */
function isExplained(text: string, index: number): boolean {
  const before = text.slice(Math.max(0, index - HEAD_LENGTH), index);
  if (/(["'“‘«]|(^|\n)> )$/.test(before)) return true;
  const followsSentence = /(^|[.!?…。！])$/.test(before.trimEnd());
  return !followsSentence && !/([>}\]]|```|\)\))$/.test(text.slice(-3));
}
