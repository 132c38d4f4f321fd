/** Why none of a request can be recorded. */
export class RecordingRefusal extends Error {
  constructor(
    readonly code: 'invalid' | 'mistyped' | 'conflict' | 'too_large' | 'queue_full',
    message: string,
  ) {
    super(message);
  }
}
