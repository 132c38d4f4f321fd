/** Why none of a request can be recorded. */
export class Refusal extends Error {
  constructor(
    readonly status: 400 | 409 | 413 | 422 | 429,
    message: string,
  ) {
    super(message);
  }
}
