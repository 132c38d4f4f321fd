import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { LIMITS } from '@threadlog/events';
import { firstInexactNumber, isObject, parseJson } from '@threadlog/turn';
import type { ToolOutput } from '../tools/tool';
import { readBlob } from './blob';

const LONGEST_URI = 200;

const blobBlock = z.union([
  z
    .object({ type: z.enum(['image', 'audio']), mimeType: z.string(), data: z.string() })
    .transform(({ mimeType, data }) => readBlob(data, mimeType)),
  z
    .object({
      type: z.literal('resource'),
      resource: z.object({ uri: z.string().optional(), mimeType: z.string().nullish(), blob: z.string() }),
    })
    .transform(({ resource: { uri, mimeType, blob } }) => {
      const content = readBlob(blob, mimeType ?? '');
      return typeof content === 'string' ? content : { ...content, uri };
    }),
]);

/** Each other kind of content block, as the text that stands for it. */
const blockText = z
  .union([
    z.object({ type: z.literal('text'), text: z.string() }).transform(({ text }) => text),
    z
      .object({ type: z.literal('resource_link'), name: z.string(), uri: z.string() })
      .transform(({ name, uri }) => `[${name}](${uri})`),
    z
      .object({ type: z.literal('resource'), resource: z.object({ text: z.string() }) })
      .transform(({ resource }) => resource.text),
    z.object({ mimeType: z.string() }).transform(({ mimeType }) => `[${mimeType} content, not kept]`),
  ])
  .catch('[content of an unknown kind, not kept]');

/** It takes whatever can be read: the tool has run, and a failure would invite the model to run it again. */
export const toolResult = z.object({
  content: z.array(z.union([blobBlock, blockText])).nullish(),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().nullish(),
});

export type McpResult = z.output<typeof toolResult>;

export function outputOf({ content, structuredContent, isError }: McpResult): ToolOutput {
  const files: NonNullable<ToolOutput['files']> = [];
  let bytesLeft = LIMITS.fileBytes;
  const texts = (content ?? []).map((block) => {
    if (typeof block === 'string') return block;
    const { media_type, bytes } = block;
    // A `data:` address would repeat the whole file.
    const source = 'uri' in block && block.uri && block.uri.length <= LONGEST_URI ? ` of ${block.uri}` : '';
    const described = `${media_type} content${source}`;
    if (isError || files.length === LIMITS.files || bytes.length === 0 || bytes.length > bytesLeft)
      return `[${described}, not kept]`;
    bytesLeft -= bytes.length;
    files.push({ media_type, bytes });
    return `[${described}, kept as ${media_type.startsWith('image/') ? 'image' : 'file'} ${files.length}]`;
  });
  return { text: withStructured(texts, structuredContent), files };
}

function withStructured(texts: string[], structured: unknown): string {
  if (structured === undefined || structured === null) return texts.join('\n');
  const json = JSON.stringify(structured);
  if (texts.some((text) => text.includes(json) || saysTheSame(text, structured))) return texts.join('\n');
  return [...texts, JSON.stringify(structured, withoutRoundedDigits)].join('\n');
}

/** The client has parsed the message by now, so the digits as they were sent are lost. Wrong ones would be used as an id. */
function withoutRoundedDigits(_key: string, value: unknown): unknown {
  if (typeof value !== 'number') return value;
  if (!Number.isFinite(value)) return '[a number too large to read]';
  if (firstInexactNumber(String(value), true) === undefined) return value;
  return `[an integer of about ${value.toExponential(5)}, whose exact digits were lost]`;
}

function saysTheSame(text: string, structured: unknown): boolean {
  const parsed = parseJson(text);
  const isSame = (value: unknown) => value === text || isDeepStrictEqual(value, parsed);
  return isSame(structured) || isSame(unwrapped(structured));
}

/** Structured content must be an object, so servers wrap any other value, as `{result}` or `{content}`. */
function unwrapped(structured: unknown): unknown {
  if (!isObject(structured) || Object.keys(structured).length !== 1) return structured;
  return structured.result ?? structured.content ?? structured;
}
