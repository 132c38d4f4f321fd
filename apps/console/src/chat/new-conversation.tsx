import { MessagesSquare } from 'lucide-react';
import { useRef } from 'react';
import { useLocation } from 'wouter';
import { Page } from '../shell/page';
import { useSession } from '../shell/session';
import { Empty } from '../ui/states';
import { Composer } from './composer';

export const Invitation = () => (
  <Empty icon={MessagesSquare} title="Give an agent something to do">
    Watch its tools run, approve the calls that need you, and read it all back later. Closing this page stops
    nothing.
  </Empty>
);

export function NewConversation() {
  const { client } = useSession();
  const [, navigate] = useLocation();
  // Made with the first message, and kept if that fails, so that no empty conversation is left behind.
  const made = useRef<string>(undefined);
  const conversationId = async () => (made.current ??= (await client.newThread()).id);
  return (
    <Page title="New conversation">
      <div className="page">
        <Invitation />
      </div>
      <Composer conversationId={conversationId} onSent={(id) => navigate(`/conversations/${id}`)} />
    </Page>
  );
}
