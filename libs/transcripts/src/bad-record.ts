/** Spoils one record and no other. Its message never quotes the conversation. */
export class BadRecord extends Error {
  constructor(
    message: string,
    readonly linesIntoRecord = 0,
  ) {
    super(message);
  }
}

/** Holds no conversation in a form that is read, as opposed to one that has a fault. */
export class ForeignRecord extends BadRecord {}
