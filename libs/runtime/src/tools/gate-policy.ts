import type { ToolConfig } from '@threadlog/sdk';
import type { Tool } from './tool';

type Options = Pick<ToolConfig, 'approval' | 'approvers'>;

/** Approvers imply a gate. A function beside them says which calls it is for. */
const ruleOf = ({ approval, approvers }: Options = {}) => (approvers ? approval || true : approval);

/** `inherited` are the options of an MCP tool's server. */
export function gatePolicy(own?: Options, inherited?: Options): Pick<Tool, 'needsApproval' | 'approvers'> {
  const rule = ruleOf(own) ?? ruleOf(inherited) ?? false;
  return {
    approvers: own?.approvers ?? inherited?.approvers,
    needsApproval: async (input, context) =>
      typeof rule === 'function' ? Boolean(await rule(input as Record<string, unknown>, context)) : rule,
  };
}
