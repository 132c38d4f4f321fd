import { CircleAlert } from 'lucide-react';
import { Fragment, memo } from 'react';
import type { Shape } from '@threadlog/api';
import type { ModelStep } from '@threadlog/api/client';
import { CUT_NOTES } from '@threadlog/turn';
import { GateCard } from '../asks/gate-card';
import { DecisionLine } from '../asks/gate-outcome';
import { QuestionIfAsked } from '../asks/question-card';
import { useSeenGates } from '../asks/use-seen';
import { hasGaps } from '../live/drafts';
import type { ShownText } from '../live/drafts';
import { hasEnded, isFolded, isReply } from '../live/turns';
import type { TurnProps } from '../live/turns';
import { ToolPanel } from '../tools/tool-panel';
import { Fold, UnfoldedContext } from '../ui/fold';
import { Markdown } from '../ui/markdown';
import { AgentSteps } from './agent-steps';
import { Opening, Steer } from './opening';
import { Reasoning } from './reasoning';
import { Superseded } from './superseded';
import { passagesOf } from './timeline';
import type { Passage } from './timeline';
import { TurnFoot } from './turn-foot';
import { Verdict } from './verdict';

interface Props extends TurnProps {
  /** Those that are open. */
  gates?: Shape<'ListedGate'>[];
  drafts?: ShownText[];
  nextId?: string;
  /** The address names it. */
  isSought?: boolean;
}

export const ChatTurn = memo(function ChatTurn({
  conversationId,
  turn,
  isLast,
  gates = [],
  drafts = [],
  nextId,
  isSought = false,
}: Props) {
  const cards = useSeenGates(gates).gates;
  const passages = passagesOf(turn);
  const memberRuns = new Set(turn.steps.map((step) => step.execution_id));
  const isOwn = (run: { agent: string; execution_id: string }) =>
    run.agent === turn.agent && !memberRuns.has(run.execution_id);
  const writing = drafts.find(isOwn);
  // The state can have a step a moment before the stream says that it has ended.
  const isRemark = passages.findLast(({ said }) => said && isOwn(said))?.said?.remark === writing?.text;
  const reply = turn.response ?? (isRemark ? undefined : writing?.text);
  const passageOf = (callId: string) =>
    passages.find(({ calls }) => calls.some((call) => call.call_id === callId)) ?? passages.at(-1);
  const hasCard = (callId: string) => cards.some(({ gate }) => gate.call_id === callId);

  const drawVerdict = (step: ModelStep) => (
    <Verdict
      key={step.id}
      hook="onReply"
      verdict={step.on_reply}
      agent={isOwn(step) ? undefined : step.agent}
    />
  );

  const drawPassage = (passage: Passage, index: number) => {
    const { steer, said, calls, runs } = passage;
    return (
      <Fragment key={index}>
        {steer && <Steer conversationId={conversationId} turn={turn} steer={steer} />}
        {said && (
          <div className="reply muted" dir="auto">
            {!isOwn(said) && <p className="speaker">{said.agent}</p>}
            <Fold text={said.remark}>
              <Markdown text={said.remark} />
            </Fold>
          </div>
        )}
        {said && drawVerdict(said)}
        <AgentSteps runs={runs} calls={calls} drafts={drafts} />
        <ToolPanel conversationId={conversationId} turn={turn} calls={calls} />
        {calls.map(
          ({ id, call_id, tool_name, decision }) =>
            decision && !hasCard(call_id) && <DecisionLine key={id} tool={tool_name} decision={decision} />,
        )}
        {cards.map(
          (seen) =>
            passageOf(seen.gate.call_id) === passage && <GateCard key={seen.gate.request_id} seen={seen} />,
        )}
        {calls.map((call) => (
          <QuestionIfAsked key={call.id} conversationId={conversationId} call={call} />
        ))}
      </Fragment>
    );
  };

  const body = (
    <UnfoldedContext value={isSought}>
      <Opening conversationId={conversationId} turn={turn} />
      <Verdict hook="onMessage" verdict={turn.on_message} />
      <Reasoning turn={turn} drafts={drafts} />
      {passages.map(drawPassage)}
      {reply && (
        <div className="reply" dir="auto">
          {isReply(turn) && (
            <p className="speaker">
              Reply by <bdi>{turn.replied_by}</bdi>
            </p>
          )}
          <Fold text={reply} startsOpen={!hasEnded(turn)}>
            {!turn.response && writing && hasGaps(writing) ? (
              <p className="verbatim">{reply}</p>
            ) : (
              <Markdown text={reply} />
            )}
          </Fold>
        </div>
      )}
      {turn.model_steps.map((step) => !step.remark?.trim() && drawVerdict(step))}
      {turn.finish_reason && (
        <p className="notice tone-warn">
          <CircleAlert /> {CUT_NOTES[turn.finish_reason]}
        </p>
      )}
      {turn.state === 'failed' && (
        <p className="notice tone-bad verbatim">
          <CircleAlert /> {turn.error ?? 'This turn ended without a reply.'}
        </p>
      )}
      <TurnFoot conversationId={conversationId} turn={turn} isLast={isLast} nextId={nextId} />
    </UnfoldedContext>
  );
  return (
    <article
      className={['turn', turn.superseded && 'superseded', isSought && 'sought'].filter(Boolean).join(' ')}
      aria-current={isSought ? 'location' : undefined}
      tabIndex={isSought ? -1 : undefined}
    >
      {isFolded(turn) ? (
        <Superseded turn={turn} startsOpen={isSought}>
          {body}
        </Superseded>
      ) : (
        body
      )}
    </article>
  );
});
