// The AI SDK's own loop. It stores nothing, and takes the conversation from the page's request.
import { convertToModelMessages, stepCountIs } from 'ai';
import { streamToPage, toolSets } from './ai-sdk.mjs';
import { serve } from './route.mjs';

const TOOLS = toolSets({ withExecute: true });

serve(async (turn, page, uiMessages) => {
  const messages = await convertToModelMessages(uiMessages);
  await streamToPage(turn, page, { messages, tools: TOOLS[turn.agent], stopWhen: stepCountIs(10) });
});
