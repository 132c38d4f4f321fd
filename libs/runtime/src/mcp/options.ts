import { z } from 'zod';
import type { McpServerConfig } from '@threadlog/sdk';
import { isObject } from '@threadlog/turn';
import { httpUrl, strings } from '../models/options';
import {
  approval,
  approvers,
  mayOpenGate,
  NOBODY_TO_APPROVE,
  orFunction,
  timer,
  toolOptions,
  version,
} from '../tools/options';

type OverHttp = Extract<McpServerConfig, { url: string }>;

function isProvider(value: unknown): boolean {
  const has = (method: string) => isObject(value) && typeof value[method] === 'function';
  return has('token') || (has('tokens') && has('clientInformation'));
}

const authProvider = z.custom<NonNullable<OverHttp['authProvider']>>(
  (value) => typeof value === 'function' || isProvider(value),
  'expected an OAuthClientProvider or an AuthProvider, or a function of the context',
);

export const mcpServer = z
  .strictObject({
    command: z.string().min(1).optional(),
    args: z.array(z.string()).optional(),
    env: strings.optional(),
    cwd: z.string().optional(),
    url: httpUrl.optional(),
    headers: orFunction<OverHttp['headers']>(strings, 'an object of strings').optional(),
    authProvider: authProvider.optional(),
    optional: z.boolean().default(false),
    maxTimeoutMs: timer.default(600_000),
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
            readOnly: z.boolean(),
            polled: z.boolean(),
            timeoutMs: timer,
            maxTimeoutMs: timer,
          })
          .partial(),
      )
      .default({}),
  })
  .refine(
    ({ command, args, env, cwd, url, headers, authProvider }) =>
      url ? !(command ?? args ?? env ?? cwd) : command && !(headers ?? authProvider),
    'give either command (with args, env, cwd) or url (with headers, authProvider)',
  )
  .superRefine((server, context) => {
    for (const [name, own] of Object.entries(server.tools)) {
      const hasOwnPolicy = (own.approvers ?? own.approval) !== undefined;
      if (own.readOnly && mayOpenGate(hasOwnPolicy ? own : server))
        context.addIssue({ code: 'custom', path: ['tools', name, 'readOnly'], message: NOBODY_TO_APPROVE });
    }
  });

export type CheckedMcpServer = z.output<typeof mcpServer>;
