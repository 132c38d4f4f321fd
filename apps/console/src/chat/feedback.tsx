import { MessageSquareText, ThumbsDown, ThumbsUp } from 'lucide-react';
import { useState } from 'react';
import type { MouseEvent } from 'react';
import type { Shape } from '@threadlog/api';
import type { TurnState } from '@threadlog/api/client';
import { useAction } from '../health/use-action';
import type { TurnProps } from '../live/turns';
import { useSession } from '../shell/session';
import { IconButton } from '../ui/button';
import { Field, fieldText, FormDialog } from '../ui/dialog';
import { Problem } from '../ui/states';

type Rating = Shape<'Feedback'>;

/** The reader's own rating. A second press of its thumb removes it. */
export function Feedback({ conversationId, turn: { id, ratings } }: Omit<TurnProps, 'isLast'>) {
  const { client } = useSession();
  const own = ratings?.find((rating) => rating.own);
  const [asking, setAsking] = useState<Rating['score'] | 'removal'>();
  const rate = useAction(
    async (rating: Rating | undefined) => {
      await (rating
        ? client.giveFeedback(conversationId, id, rating)
        : client.removeFeedback(conversationId, id));
      setAsking(undefined);
    },
    { undone: 'The rating was not changed.' },
  );
  const thumb = (score: Rating['score']) => ({
    'aria-pressed': own?.score === score,
    onClick: ({ detail: clicks }: MouseEvent) => {
      // The second of a double click would undo the first.
      if (clicks > 1) return;
      const removes = own?.score === score;
      if (own?.comment) setAsking(removes ? 'removal' : score);
      else rate.run(removes ? undefined : { score });
    },
  });
  const dialog = { action: rate, onClose: () => setAsking(undefined) };
  return (
    <>
      <IconButton icon={ThumbsUp} label="Good answer" {...thumb(1)} />
      <IconButton icon={ThumbsDown} label="Bad answer" {...thumb(-1)} />
      {own && (
        <IconButton
          icon={MessageSquareText}
          label="Comment on the rating"
          onClick={() => setAsking(own.score)}
        />
      )}
      {rate.problem && !asking && <Problem>{rate.problem}</Problem>}
      {asking === 'removal' && (
        <FormDialog
          title="Remove your rating?"
          confirm="Remove"
          isDestructive
          onConfirm={() => rate.run(undefined)}
          {...dialog}
        >
          <p>Your comment goes with it.</p>
        </FormDialog>
      )}
      {typeof asking === 'number' && (
        <FormDialog
          title={asking > 0 ? 'What was good?' : 'What was wrong?'}
          confirm="Save"
          onConfirm={(fields) => rate.run({ score: asking, comment: fieldText(fields, 'comment') })}
          {...dialog}
        >
          <Field label="Comment">
            <textarea name="comment" rows={3} defaultValue={own?.comment} />
          </Field>
        </FormDialog>
      )}
    </>
  );
}

/** Other people's ratings, and the reader's own if it says more than its thumb. */
export function Ratings({ turn: { ratings = [] } }: { turn: TurnState }) {
  const shown = ratings.filter(({ own, comment }) => !own || comment);
  if (shown.length === 0) return null;
  return (
    <ul className="ratings" aria-label="Ratings">
      {shown.map(({ own, given_by, score, comment }, index) => (
        <li key={index} className="aside fine">
          {score > 0 ? <ThumbsUp /> : <ThumbsDown />}
          <span>
            {own ? 'You' : <bdi className="person">{given_by}</bdi>} rated it {score > 0 ? 'good' : 'bad'}
            {comment && (
              <>
                {': '}
                <q className="verbatim" dir="auto">
                  {comment}
                </q>
              </>
            )}
          </span>
        </li>
      ))}
    </ul>
  );
}
