import { uniqBy } from 'es-toolkit/array';
import { attempt } from 'es-toolkit/util';
import { parse } from 'lossless-json';
import { JSON_LIMITS, parseArguments, parseJson, sortedJson } from '@threadlog/turn';
import type { ModelReply } from '../core/steps';
import type { ArgumentSchema } from '../tools/argument-schema';
import { jsonBlocksIn } from './answer/json-blocks';
import type { JsonBlock } from './answer/json-blocks';

const MOST_BLOCKS = 32;
const LONGEST_REASON = 200;
const BEGINS_AS_JSON = /^[[{]\s*[[{"]/;

/** Not every provider can enforce a schema, least of all beside tools, so the model is always told of it. */
export const demandOf = ({ inputSchema }: ArgumentSchema) =>
  `Give your final answer as JSON only, fitting this JSON Schema:\n${JSON.stringify(inputSchema)}`;

type Output = Pick<ModelReply, 'output_json' | 'output_error'>;

/** The answer as a whole, or else the one block in it that fits. An error is worded for the model, which is asked again. */
export async function checkOutput(text: string, schema: ArgumentSchema): Promise<Output> {
  const whole = (/^```(?:json)?(.*)```$/s.exec(text.trim())?.[1] ?? text).trim();
  if (parseJson(whole) !== undefined) return checkJson(whole, schema);

  const blocks = jsonBlocksIn(text);
  const cutOff = blocks.find(({ text, isCutOff }) => isCutOff && BEGINS_AS_JSON.test(text));
  // What stands before an unfinished block may be only a draft of it.
  if (cutOff) return checkJson(cutOff.text, schema);
  const several = { output_error: 'The answer has several JSON values. Give exactly one, and nothing else.' };
  if (blocks.length > MOST_BLOCKS) return several;
  const checked: (JsonBlock & Output)[] = [];
  for (const block of blocks) checked.push({ ...block, ...(await checkJson(block.text, schema)) });

  const fitting = checked.filter(({ output_json }) => output_json !== undefined);
  if (uniqBy(fitting, ({ text }) => valueOf(text)).length > 1) return several;
  const answer = fitting.find(({ isSetApart }) => isSetApart);
  if (answer) return { output_json: answer.text };
  const output_error = checked.findLast(({ isSetApart }) => isSetApart)?.output_error;
  return {
    output_error: output_error ?? 'The answer is not JSON. Give the JSON alone, with no words around it.',
  };
}

/** Equal for equal values. Parsing rounds long numbers, so their digits count too. */
const valueOf = (json: string) => sortedJson([parseJson(json), json.replaceAll('.', '').match(/\d{16,}/g)]);

async function checkJson(json: string, schema: ArgumentSchema): Promise<Output> {
  const parsed = parseArguments(json);
  if ('problem' in parsed) return { output_error: whyUnreadable(json) };
  const checked = await schema.check(parsed.value);
  return 'problem' in checked ? { output_error: checked.problem } : { output_json: json };
}

/** The words of `JSON.parse` differ between versions of Node. */
function whyUnreadable(json: string): string {
  const isTooLarge = Buffer.byteLength(json) > JSON_LIMITS.bytes;
  const [error] = isTooLarge ? [] : attempt(() => parse(json));
  return error instanceof SyntaxError
    ? `The answer is not valid JSON: ${error.message.slice(0, LONGEST_REASON).toWellFormed()}.`
    : `The answer is not JSON of at most 1 MiB and ${JSON_LIMITS.depth} levels. Make it smaller.`;
}
