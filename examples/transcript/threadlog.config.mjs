// One agent for each conversation of the file, since two recordings may open with the same words.
const { TRANSCRIPT: file, CONVERSATIONS, MESSAGES_PATH } = process.env;

const agent = (conversation) => ({
  model: { provider: 'recorded', file, conversation, messagesPath: MESSAGES_PATH },
  maxSteps: 1000,
});

export default {
  agents: Object.fromEntries(
    Array.from({ length: Number(CONVERSATIONS) }, (_, index) => [`recording-${index}`, agent(index)]),
  ),
};
