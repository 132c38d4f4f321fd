import { createRequire } from 'node:module';
import { memoize } from 'es-toolkit/function';

interface Packages {
  '@ai-sdk/anthropic': typeof import('@ai-sdk/anthropic');
  '@ai-sdk/google': typeof import('@ai-sdk/google');
  '@ai-sdk/openai': typeof import('@ai-sdk/openai');
  '@ai-sdk/openai-compatible': typeof import('@ai-sdk/openai-compatible');
  '@modelcontextprotocol/client': typeof import('@modelcontextprotocol/client');
  '@modelcontextprotocol/client/stdio': typeof import('@modelcontextprotocol/client/stdio');
  '@pydantic/genai-prices': typeof import('@pydantic/genai-prices');
  undici: typeof import('undici');
}

/**
 * Loads a large package only when a config uses it.
 * `import()` would load its ES build, and with it a second copy of zod and the other shared packages.
 */
export const lazy = memoize(createRequire(__filename)) as <Name extends keyof Packages>(
  name: Name,
) => Packages[Name];
