interface OutageOptions extends ErrorOptions {
  isFinal?: boolean;
}

/** The log did not answer in time. A write may or may not have been stored. */
export class LogUnavailableError extends Error {
  override name = 'LogUnavailableError';
  /** Trying again cannot help, as when the connection was closed on purpose. */
  readonly isFinal: boolean;

  constructor(message: string, { isFinal = false, ...options }: OutageOptions = {}) {
    super(message, options);
    this.isFinal = isFinal;
  }
}

/** The log answered, and refused because of one of its limits. That lasts until someone acts. */
export class LogLimitError extends LogUnavailableError {
  override name = 'LogLimitError';
}

/** A write was refused for lack of room, and was not stored. */
export class LogFullError extends LogLimitError {
  override name = 'LogFullError';
}

/** Stored events break the log's rules, so reading them again will not help. */
export class DamagedLogError extends Error {
  override name = 'DamagedLogError';
}

/** A new leader may answer for a moment without the newest events. */
export const leaderIsBehind = (conversationId: string) =>
  new LogUnavailableError(`Cannot read conversation ${conversationId}: the log's leader is behind.`);

/** For a reader that can do without a body that is lost. */
export function unlessDamaged(error: unknown): undefined {
  if (!(error instanceof DamagedLogError)) throw error;
  return undefined;
}
