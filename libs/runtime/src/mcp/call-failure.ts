import { messageOf } from '@threadlog/log';
import type { Redact } from '@threadlog/redaction';
import { lazy } from '../models/lazy';
import { authorizationErrorIn } from './authorization';

const HEADER_MISMATCH = -32020;
const MISSING_CAPABILITY = -32021;

function hasCode(error: unknown, code: number): boolean {
  return error instanceof lazy('@modelcontextprotocol/client').ProtocolError && error.code === code;
}

/** The tool marks other parameters for headers than it did in the last list. */
export const isHeaderMismatch = (error: unknown) => hasCode(error, HEADER_MISMATCH);

/** What the model is told of a call that gave no result. */
export function callFailure(server: string, error: unknown, redact: Redact): Error {
  const { ProtocolError, SdkError, SdkErrorCode } = lazy('@modelcontextprotocol/client');
  const unauthorized = authorizationErrorIn(error);
  if (unauthorized) return unauthorized;
  const asksForInput = error instanceof SdkError && error.code === SdkErrorCode.CapabilityNotSupported;
  if (asksForInput || hasCode(error, MISSING_CAPABILITY)) {
    return new Error(
      `The tool did not finish: the MCP server "${server}" needs something that this client cannot give, such as a form filled in during the call. The same call would end the same way.`,
    );
  }
  const cause = redact(messageOf(error));
  if (error instanceof ProtocolError) return new Error(cause);
  return new Error(
    `The MCP server "${server}" gave no result (${cause}). The call may or may not have taken effect.`,
  );
}
