import type { AuthProvider, OAuthClientProvider } from '@modelcontextprotocol/client';
import type { ThreadContext, ToolConfig } from './tool-config';

type ToolPolicy = Pick<
  ToolConfig,
  'approval' | 'approvers' | 'version' | 'idempotent' | 'polled' | 'timeoutMs'
> & {
  /** `timeoutMs` counts from a call's last report of progress. This bounds the whole call. Default: 600,000. */
  maxTimeoutMs?: number;
};

type Provider = OAuthClientProvider | AuthProvider;

export type McpServerConfig = ToolPolicy & {
  /** Until the server has answered, the agent works without its tools. Otherwise its threads fail. */
  optional?: boolean;
  /** The only tools that the agent gets, by the server's own names for them. Default: all. */
  include?: string[];
  /** Tools that it does not get, even if `include` names them. */
  exclude?: string[];
  /** Settings for single tools, by the server's own names for them. */
  tools?: Record<string, ToolPolicy & Pick<ToolConfig, 'readOnly'>>;
} & (
    | { command: string; args?: string[]; env?: Record<string, string>; cwd?: string }
    | {
        url: string;
        /** With a function, each user's conversation has a session of its own. It is called for every request. */
        headers?:
          | Record<string, string>
          | ((context: ThreadContext) => Record<string, string> | Promise<Record<string, string>>);
        /**
         * Gives the bearer token, and renews it. With a function, each user's conversation has a session of its own.
         * It may return undefined for a user who has not authorised.
         */
        authProvider?:
          Provider | ((context: ThreadContext) => Provider | undefined | Promise<Provider | undefined>);
      }
  );
