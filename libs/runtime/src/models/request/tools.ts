import type { LanguageModelV3FunctionTool } from '@ai-sdk/provider';
import { mapKeys } from 'es-toolkit/object';
import type { ProviderCall } from '../../core/steps';
import type { ModelRequest } from '../model';
import { isGemini } from './dialect';
import type { Dialect } from './dialect';
import { wireParameterName, wireToolName } from './names';
import { adaptSchema } from './schema';
import { asList, asSchema } from './schema-walk';
import type { Schema } from './schema-walk';

type Offered = ModelRequest['tools'][number];

interface WireTool {
  definition: LanguageModelV3FunctionTool;
  renamedParameters: [sent: string, original: string][];
}

/** One model's tools as they are sent, and its calls as the tools know them. */
export class WireTools {
  private readonly adapted = new WeakMap<Offered, WireTool>();

  constructor(private readonly dialect: Dialect) {}

  definitions(tools: readonly Offered[]): LanguageModelV3FunctionTool[] {
    return tools.map((tool) => this.adapt(tool).definition);
  }

  /** The name on the wire of the tool that has this name, there or as its own. */
  wireNameOf(name: string, tools: readonly Offered[]): string | undefined {
    const tool = tools.find(
      (offered) => offered.name === name || this.adapt(offered).definition.name === name,
    );
    return tool && this.adapt(tool).definition.name;
  }

  restore(call: ProviderCall, tools: readonly Offered[]): ProviderCall {
    const tool = tools.find((offered) => this.adapt(offered).definition.name === call.action_name);
    if (!tool) return call;
    // In the text, so that the rest stays as the model wrote it. A changed name has a hash in it, and is nothing else.
    const arguments_text = this.adapt(tool).renamedParameters.reduce(
      (text, [sent, original]) => text.replaceAll(`"${sent}"`, () => JSON.stringify(original)),
      call.arguments_text,
    );
    return { ...call, action_name: tool.name, arguments_text };
  }

  private adapt(tool: Offered): WireTool {
    const adapted = this.adapted.get(tool) ?? toWireTool(tool, this.dialect);
    this.adapted.set(tool, adapted);
    return adapted;
  }
}

function toWireTool({ name, description, inputSchema }: Offered, dialect: Dialect): WireTool {
  const schema = adaptSchema(inputSchema as Schema, isGemini(dialect));
  const properties = asSchema(schema.properties);
  const rename = (parameter: unknown) => wireParameterName(String(parameter), dialect);
  return {
    definition: {
      type: 'function',
      name: wireToolName(name, dialect),
      description: description.toWellFormed(),
      inputSchema: {
        ...schema,
        properties: mapKeys(properties, (_schema, parameter) => rename(parameter)) as Record<string, Schema>,
        ...(schema.required !== undefined && { required: asList(schema.required).map(rename) }),
      },
      // Strict mode would refuse any schema with an optional field.
      strict: dialect.isResponsesApi ? false : undefined,
    },
    renamedParameters: Object.keys(properties)
      .filter((parameter) => rename(parameter) !== parameter)
      .map((parameter) => [rename(parameter), parameter]),
  };
}
