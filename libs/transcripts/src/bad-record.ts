/** Spoils one record and no other. Its message never quotes the conversation. */
export class BadRecord extends Error {
  constructor(
    message: string,
    readonly linesIntoRecord = 0,
  ) {
    super(message);
  }
}
