// What a chat protocol's request says about tools.
import { BadRequestException, PayloadTooLargeException } from '@nestjs/common';
import { uniqBy } from 'es-toolkit/array';
import { SHAPES } from '@threadlog/api';
import type { Shape } from '@threadlog/api';
import { describeIssues, LIMITS } from '@threadlog/events';
import type { ClientTool, PageOffer } from '@threadlog/events';
import { isObject } from '@threadlog/turn';

type PageTools = NonNullable<Shape<'AgUiRunDto'>['tools']>;

export function offerOf(tools: PageTools, context = ''): PageOffer {
  const clientTools = uniqBy(tools, ({ name }) => name).map(({ parameters, ...tool }): ClientTool => ({
    ...tool,
    parameters: isObject(parameters) ? parameters : { type: 'object', properties: {} },
  }));
  if (Buffer.byteLength(JSON.stringify(clientTools) + context) > LIMITS.pageExtrasBytes)
    throw new PayloadTooLargeException(
      `tools and context are over the limit of 256 KiB (${LIMITS.pageExtrasBytes} bytes) together.`,
    );
  return { context: context || undefined, tools: clientTools.length > 0 ? clientTools : undefined };
}

const describesTool = (value: unknown) =>
  isObject(value) && ('parameters' in value || 'description' in value);

/** As assistant-ui sends them. Undefined for a `tools` that is the page's own field, such as `{search: true}`. */
export function toolsByName(given: unknown): PageTools | undefined {
  if (!isObject(given) || !Object.values(given).every(describesTool)) return undefined;
  const listed = Object.entries(given).map(([name, tool]) => ({ ...(tool as object), name }));
  const { data, error } = SHAPES.AgUiRunDto.shape.tools.safeParse(listed);
  if (error) throw new BadRequestException(describeIssues(error.issues.slice(0, 1), '', ['tools']));
  return data;
}

/** A list of names. One that also has something else is refused, since passing over it would permit every tool. */
export function grantIn(given: unknown): string[] | undefined {
  if (!Array.isArray(given)) return undefined;
  const names = given.filter((item) => typeof item === 'string');
  if (names.length === given.length) return names;
  if (names.length === 0) return undefined;
  throw new BadRequestException('tools must have only names, to be a grant.');
}
