import { parseArguments } from '@threadlog/turn';
import type { ModelReply } from '../core/steps';
import type { ArgumentSchema } from '../tools/argument-schema';

/** Not every provider can enforce a schema, least of all beside tools, so the model is always told of it. */
export function withOutputInstructions(instructions: string | undefined, { inputSchema }: ArgumentSchema) {
  const demand = `Give your final answer as JSON only, fitting this JSON Schema:\n${JSON.stringify(inputSchema)}`;
  return instructions ? `${instructions}\n\n${demand}` : demand;
}

export async function checkOutput(
  text: string,
  schema: ArgumentSchema,
): Promise<Pick<ModelReply, 'output_json' | 'output_error'>> {
  const json = (/^```(?:json)?(.*)```$/s.exec(text.trim())?.[1] ?? text).trim();
  const parsed = parseArguments(json);
  if (json === '' || 'problem' in parsed) return { output_error: 'The answer is not JSON of at most 1 MiB.' };
  const checked = await schema.check(parsed.value);
  return 'problem' in checked ? { output_error: checked.problem } : { output_json: json };
}
