// The turn that every side runs: a message, three parallel tools that return 200 bytes each, and a 200-byte reply.
export const TOOL_NAMES = ['stock', 'price', 'shipping'];
export const MESSAGE = 'Can you get order 118 to me by Friday, and what will it cost?';
export const OUTPUT = 'The warehouse has answered. '.repeat(8).slice(0, 200);
export const REPLY = 'Yes, it can be with you by then. '.repeat(7).slice(0, 200);
export const ARGUMENTS = '{"order":"118"}';
export const PARAMETERS = { type: 'object', properties: { order: { type: 'string' } }, required: ['order'] };
export const REPLY_PIECES = REPLY.match(/.{50}/g);

/** The streamed turn is this message and a reply in 500 chunks, with no call. */
export const STORY_MESSAGE = 'Tell me a story.';
export const STORY_PIECES = Array.from({ length: 500 }, (_, index) => `w${index} `);

/** Short, which suits a runtime that stores the whole state at each step. */
export const TURNS_PER_CONVERSATION = 5;
