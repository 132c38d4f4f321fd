import { useChat } from '@ai-sdk/react';
import { DefaultChatTransport, lastAssistantMessageIsCompleteWithToolCalls } from 'ai';
import { useEffect, useState } from 'react';
import { dollars } from './dollars.js';
import { request } from './request.js';

/** Each user has their own conversation under this id. */
const CHAT_ID = 'support';

export function Customer({ session }) {
  const api = `${session.gatewayUrl}/api/ai-sdk/chat`;
  const [stored, setStored] = useState();
  useEffect(() => {
    request(`${api}/${CHAT_ID}/messages`, session).then(setStored, (error) => setStored({ error }));
  }, [api, session]);
  if (stored?.error) return <p role="alert">{stored.error.message}</p>;
  return stored && <Chat api={api} token={session.token} stored={stored.messages} />;
}

const waitsForApprover = (message) =>
  message?.parts.some(({ type, data }) => type === 'data-approver' && data.waiting);

function Chat({ api, token, stored }) {
  const { messages, status, error, sendMessage, setMessages, addToolOutput, regenerate } = useChat({
    id: CHAT_ID,
    messages: stored,
    resume: true,
    transport: new DefaultChatTransport({ api, headers: { authorization: `Bearer ${token}` } }),
    // A request that is sent while an approver is awaited stays open, and brings the rest of the turn.
    sendAutomaticallyWhen: (chat) =>
      lastAssistantMessageIsCompleteWithToolCalls(chat) || waitsForApprover(chat.messages.at(-1)),
  });
  const isBusy = status === 'submitted' || status === 'streaming';

  const send = (event) => {
    event.preventDefault();
    const form = event.currentTarget;
    // A reset would empty the field's own list before it has been read.
    const chosen = new DataTransfer();
    for (const file of form.photo.files) chosen.items.add(file);
    sendMessage({ text: form.text.value, files: chosen.files });
    form.reset();
  };
  // After a lost connection the turn may have gone on, or ended. Its message, sent again, shows it and runs nothing anew.
  const tryAgain = () => {
    const hasLostConnection = error instanceof TypeError;
    if (!hasLostConnection) return regenerate();
    setMessages(messages.slice(0, messages.findLastIndex(({ role }) => role === 'user') + 1));
    return sendMessage();
  };
  return (
    <>
      <section aria-label="Messages" aria-live="polite">
        {messages.length === 0 && <p>Has something arrived broken? Tell us, and add a photo.</p>}
        {messages.map((message) => (
          <article key={message.id} className={message.role}>
            {message.parts.map((part, index) => (
              <Part
                key={index}
                part={part}
                mayAnswer={!isBusy && message === messages.at(-1)}
                onAnswer={addToolOutput}
              />
            ))}
          </article>
        ))}
      </section>
      {error && (
        <p role="alert">
          {error.message} <button onClick={tryAgain}>Try again</button>
        </p>
      )}
      <form onSubmit={send}>
        <input type="text" name="text" aria-label="Message" required />
        <button disabled={isBusy}>Send</button>
        <input type="file" name="photo" aria-label="Photo" accept="image/png,image/jpeg,image/webp" />
      </form>
    </>
  );
}

const CALLS = { 'tool-refund': 'Refund', 'tool-book_pickup': 'Pickup' };
const STATES = { 'output-available': 'done', 'output-denied': 'declined', 'output-error': 'failed' };

function Part({ part, mayAnswer, onAnswer }) {
  if (part.type === 'text') return <p>{part.text}</p>;
  if (part.type === 'file') return <img src={part.url} alt={part.filename ?? 'Photo'} />;
  if (part.type === 'data-approver')
    return part.data.waiting && <p className="call">Waiting for a supervisor</p>;
  if (part.type === 'tool-ask_customer')
    return <Question part={part} mayAnswer={mayAnswer} onAnswer={onAnswer} />;
  // A supervisor may have lowered the amount, so it is taken from the result and not from what was asked.
  if (part.type === 'tool-refund' && part.state === 'output-available')
    return <p className="call">{`Refund: ${dollars(part.output.refunded_usd)} paid`}</p>;
  return (
    part.type in CALLS && (
      <p className="call">{`${CALLS[part.type]}: ${STATES[part.state] ?? 'under way'}`}</p>
    )
  );
}

function Question({ part: { toolCallId, input, state, output }, mayAnswer, onAnswer }) {
  if (state !== 'input-available' || !mayAnswer)
    return <p className="call">{`${input.question} ${output ?? ''}`}</p>;
  const answer = (event) => {
    event.preventDefault();
    onAnswer({ tool: 'ask_customer', toolCallId, output: event.currentTarget.answer.value });
  };
  return (
    <form onSubmit={answer}>
      <label htmlFor={toolCallId}>{input.question}</label>
      <input
        type="text"
        id={toolCallId}
        name="answer"
        required
        defaultValue={sessionStorage.getItem(toolCallId) ?? ''}
        onChange={({ target }) => sessionStorage.setItem(toolCallId, target.value)}
      />
      <button>Answer</button>
    </form>
  );
}
