import { AssistantChatTransport, useChatRuntime } from '@assistant-ui/ai-sdk';
import {
  ActionBarPrimitive,
  AssistantRuntimeProvider,
  ComposerPrimitive,
  MessagePrimitive,
  ThreadPrimitive,
  useAssistantTool,
} from '@assistant-ui/react';
import {
  lastAssistantMessageIsCompleteWithApprovalResponses,
  lastAssistantMessageIsCompleteWithToolCalls,
} from 'ai';
import { useState } from 'react';
import { createRoot } from 'react-dom/client';

const token = new URLSearchParams(location.search).get('token');
const transport = new AssistantChatTransport({
  api: '/api/ai-sdk/chat',
  headers: { Authorization: `Bearer ${token}` },
});

function PageTool({ toolName, execute }) {
  const [tool] = useState({
    toolName,
    description: `The page's ${toolName}`,
    parameters: { type: 'object', properties: { to: { type: 'string' } } },
    execute,
  });
  useAssistantTool(tool);
  return null;
}

const Approval = ({ approval, respondToApproval }) =>
  approval &&
  approval.approved === undefined && (
    <button onClick={() => respondToApproval({ approved: true })}>Approve</button>
  );

const Message = () => (
  <MessagePrimitive.Root className="message">
    <MessagePrimitive.Parts components={{ tools: { Fallback: Approval } }} />
    <ActionBarPrimitive.Reload aria-label="Regenerate" />
  </MessagePrimitive.Root>
);

function Page() {
  const runtime = useChatRuntime({
    transport,
    sendAutomaticallyWhen: (chat) =>
      lastAssistantMessageIsCompleteWithApprovalResponses(chat) ||
      lastAssistantMessageIsCompleteWithToolCalls(chat),
  });
  const [place, setPlace] = useState('home');
  const go = ({ to }) => (setPlace(to), `At ${to}`);
  return (
    <AssistantRuntimeProvider runtime={runtime}>
      <h1>{place}</h1>
      <PageTool toolName="go" execute={go} />
      <ThreadPrimitive.Root>
        <ThreadPrimitive.Messages components={{ Message }} />
        <ComposerPrimitive.Root>
          <ComposerPrimitive.Input aria-label="Message" />
          <ComposerPrimitive.Send>Send</ComposerPrimitive.Send>
        </ComposerPrimitive.Root>
      </ThreadPrimitive.Root>
    </AssistantRuntimeProvider>
  );
}

createRoot(document.body.appendChild(document.createElement('main'))).render(<Page />);
