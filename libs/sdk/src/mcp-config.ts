import type { ThreadContext, ToolConfig } from './tool-config';

type ToolPolicy = Pick<
  ToolConfig,
  'approval' | 'approvers' | 'version' | 'idempotent' | 'polled' | 'timeoutMs'
>;

export type McpServerConfig = ToolPolicy & {
  /** The only tools that the agent gets, by the server's own names for them. Default: all. */
  include?: string[];
  /** Tools that it does not get, even if `include` names them. */
  exclude?: string[];
  /** Settings for single tools, by the server's own names for them. */
  tools?: Record<string, ToolPolicy>;
} & (
    | { command: string; args?: string[]; env?: Record<string, string>; cwd?: string }
    | {
        url: string;
        /** With a function, each user's conversation has a session of its own. It is called for every request. */
        headers?:
          | Record<string, string>
          | ((context: ThreadContext) => Record<string, string> | Promise<Record<string, string>>);
      }
  );
