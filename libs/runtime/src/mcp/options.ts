import { z } from 'zod';
import type { McpServerConfig } from '@threadlog/sdk';
import { httpUrl, strings } from '../models/options';
import { approval, approvers, orFunction, timer, toolOptions, version } from '../tools/options';

export type McpHeaders = Extract<McpServerConfig, { url: string }>['headers'];

export const mcpServer = z
  .strictObject({
    command: z.string().min(1).optional(),
    args: z.array(z.string()).optional(),
    env: strings.optional(),
    cwd: z.string().optional(),
    url: httpUrl.optional(),
    headers: orFunction<McpHeaders>(strings, 'an object of strings').optional(),
    include: z.array(z.string()).optional(),
    exclude: z.array(z.string()).default([]),
    ...toolOptions.pick({
      approval: true,
      approvers: true,
      version: true,
      idempotent: true,
      polled: true,
      timeoutMs: true,
    }).shape,
    tools: z
      .record(
        z.string(),
        z
          .strictObject({
            approval,
            approvers,
            version,
            idempotent: z.boolean(),
            polled: z.boolean(),
            timeoutMs: timer,
          })
          .partial(),
      )
      .default({}),
  })
  .refine(
    ({ command, args, env, cwd, url, headers }) =>
      url ? !(command ?? args ?? env ?? cwd) : command && !headers,
    'give either command (with args, env, cwd) or url (with headers)',
  );

export type CheckedMcpServer = z.output<typeof mcpServer>;
