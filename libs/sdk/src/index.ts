export { defineConfig, defineTool } from './config';
export type { AgentConfig, Config, ModelConfig, ToolConfig, ToolContext } from './config';
