// Up to 2025-11-25 a connection opens with the handshake `initialize`. From 2026-07-28 there is none, and the probe
// `server/discover` asks what a server speaks.
import type { VersionNegotiationOptions } from '@modelcontextprotocol/client';
import { lazy } from '../models/lazy';
import { authorizationErrorIn } from './authorization';

const QUICK_PROBE: VersionNegotiationOptions = { mode: { pin: '2026-07-28' }, probe: { timeoutMs: 2000 } };
const HANDSHAKE: VersionNegotiationOptions = { mode: 'legacy' };
const PATIENT_PROBE: VersionNegotiationOptions = { mode: 'auto' };

/**
 * The client's own negotiation gives up on an old server that answers the probe with silence, a 500 or a page of HTML.
 * Here any failure of the probe leads to the handshake, and a refusal of that leads to a probe that may take its time.
 */
export async function negotiate(
  probesFirst: boolean,
  connect: (opening: VersionNegotiationOptions) => Promise<void>,
): Promise<void> {
  if (probesFirst) {
    try {
      return await connect(QUICK_PROBE);
    } catch (error) {
      if (authorizationErrorIn(error)) throw error;
    }
  }
  try {
    await connect(HANDSHAKE);
  } catch (error) {
    if (!refusesHandshake(error)) throw error;
    await connect(PATIENT_PROBE);
  }
}

function refusesHandshake(error: unknown): boolean {
  const { ProtocolError, SdkHttpError } = lazy('@modelcontextprotocol/client');
  return (
    error instanceof ProtocolError || (error instanceof SdkHttpError && [400, 404].includes(error.status))
  );
}

/** The server was replaced by one of another revision, which has refused the request before it ran anything. */
export function refusesRevision(error: unknown): boolean {
  const { ProtocolError, ProtocolErrorCode, SdkHttpError } = lazy('@modelcontextprotocol/client');
  const code: number = ProtocolErrorCode.UnsupportedProtocolVersion;
  if (error instanceof ProtocolError && error.code === code) return true;
  return error instanceof SdkHttpError && error.status === 400 && /protocol.?version/i.test(error.message);
}
