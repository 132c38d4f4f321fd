import { CornerDownLeft, MessageCircleQuestion } from 'lucide-react';
import { useRef, useState } from 'react';
import type { CallState } from '@threadlog/api/client';
import { AnsweredQuestion } from '../chat/answered-question';
import { placeIn } from '../compose/unsent';
import { useKeptText } from '../compose/use-kept-text';
import { useAction } from '../health/use-action';
import { statusOf } from '../health/words';
import { useSession } from '../shell/session';
import { StatusLabel } from '../tools/status';
import { Button } from '../ui/button';
import { formatTime, jsonText } from '../ui/format';
import { JsonView } from '../ui/json-view';
import { Problem } from '../ui/states';
import { useDeliberate } from '../ui/use-deliberate';
import { SteadyCard } from './steady-card';

interface Props {
  conversationId: string;
  call: CallState;
}

type Answer = { output: string } | { error: string };

const DECLINED = 'The user declined to answer.';

/** A card if the call waits for the user, or has done so on this page. */
export function QuestionIfAsked(props: Props) {
  const isWaiting = props.call.wait === 'client';
  // An answer that was never sent is still shown, though the question closed while the page was away.
  const unsentAnswer = useSession().unsent.at(placeIn(props.conversationId, 'answer', props.call.id)).text;
  const [wasAsked, setWasAsked] = useState(isWaiting || unsentAnswer !== '');
  if (isWaiting && !wasAsked) setWasAsked(true);
  return wasAsked ? <QuestionCard {...props} /> : <AnsweredQuestion call={props.call} />;
}

function QuestionCard({ conversationId, call }: Props) {
  const { client } = useSession();
  const card = useRef<HTMLElement>(null);
  const deliberate = useDeliberate(call.id);
  const action = useAction((answer: Answer) => client.answerCall(conversationId, call.call_id, answer), {
    undone: 'Not answered.',
    needsEngine: true,
  });
  const [typed = '', setTyped] = useKeptText(placeIn(conversationId, 'answer', call.id), action.isDone);
  const answer = (result: Answer) =>
    deliberate(() => {
      card.current?.focus({ preventScroll: true });
      action.run(result);
    });
  const hasEnded = call.wait === undefined;
  const wasRefused = statusOf(action.error) === 409;
  const isClosed = hasEnded || action.isDone || wasRefused;
  const result = call.output_result ?? call.error_message;

  const head = (
    <>
      <MessageCircleQuestion className="toned" />
      <h2>
        {call.agent_id} {isClosed ? 'asked' : 'asks'} with <code>{call.tool_name}</code>
      </h2>
      <p className="fine">
        {call.expires_at && !isClosed ? `Waits until ${formatTime(call.expires_at)}` : 'No longer waiting'}
      </p>
    </>
  );
  const controls = (
    <>
      {action.problem && <Problem>{action.problem}</Problem>}
      <textarea
        aria-label="Answer"
        placeholder="Your answer, as text or JSON"
        rows={2}
        value={typed}
        readOnly={action.isPending}
        onChange={(event) => setTyped(event.target.value)}
      />
      <div className="row wrap">
        <Button
          look="primary"
          disabled={action.isPending || typed.trim() === ''}
          onClick={answer({ output: typed })}
        >
          <CornerDownLeft /> Answer
        </Button>
        <Button disabled={action.isPending} onClick={answer({ error: typed.trim() || DECLINED })}>
          Decline
        </Button>
      </div>
    </>
  );
  const outcome = (
    <>
      {wasRefused && <Problem>Your answer came too late, and did not count.</Problem>}
      <div className="row" role="status">
        {action.isDone && 'Your answer was accepted.'}
        {hasEnded && <StatusLabel call={call} />}
      </div>
    </>
  );
  return (
    <SteadyCard
      ref={card}
      label={`Question from ${call.tool_name}`}
      tone={isClosed ? 'quiet' : 'busy'}
      isClosed={isClosed}
      hasNews={action.problem !== undefined}
      head={head}
      foot={isClosed ? outcome : controls}
    >
      <div className="pair narrow">
        <JsonView label="Question" text={jsonText(call.input_params)} />
        {result !== null && <JsonView label="Result" text={result} />}
        {isClosed && typed !== '' && typed !== result && <JsonView label="Your answer" text={typed} />}
      </div>
    </SteadyCard>
  );
}
