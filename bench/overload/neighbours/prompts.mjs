// What the model and its clients agree on.

/** Only the other tenant's messages have this. */
export const QUESTION = 'Where is my order';
/** Every answer ends with it. */
export const LAST_WORD = 'Goodbye.';
/** In dollars for a million tokens. */
export const PRICE = { input: 3, output: 15 };
