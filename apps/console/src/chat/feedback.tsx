import { MessageSquareText, ThumbsDown, ThumbsUp } from 'lucide-react';
import { useState } from 'react';
import type { Shape } from '@threadlog/api';
import { useAction } from '../health/use-action';
import type { TurnProps } from '../live/turns';
import { useSession } from '../shell/session';
import { IconButton } from '../ui/button';
import { Field, fieldText, FormDialog } from '../ui/dialog';
import { Problem } from '../ui/states';

export function Feedback({ conversationId, turn: { id, feedback } }: Omit<TurnProps, 'isLast'>) {
  const { client } = useSession();
  const [isCommenting, setIsCommenting] = useState(false);
  const rate = useAction(
    async (rating: Shape<'Feedback'>) => {
      await client.giveFeedback(conversationId, id, rating);
      setIsCommenting(false);
    },
    { undone: 'Not rated.' },
  );
  // A comment explains its score, so it does not go with the other one.
  const thumb = (score: 1 | -1) => ({
    'aria-pressed': feedback?.score === score,
    onClick: () => feedback?.score !== score && rate.run({ score }),
  });
  return (
    <>
      <IconButton icon={ThumbsUp} label="Good answer" {...thumb(1)} />
      <IconButton icon={ThumbsDown} label="Bad answer" {...thumb(-1)} />
      {feedback && (
        <IconButton
          icon={MessageSquareText}
          label="Comment on the rating"
          onClick={() => setIsCommenting(true)}
        />
      )}
      {feedback?.comment && <q className="fine">{feedback.comment}</q>}
      {rate.problem && !isCommenting && <Problem>{rate.problem}</Problem>}
      {feedback && isCommenting && (
        <FormDialog
          title={feedback.score > 0 ? 'What was good?' : 'What was wrong?'}
          confirm="Save"
          action={rate}
          onConfirm={(fields) => rate.run({ score: feedback.score, comment: fieldText(fields, 'comment') })}
          onClose={() => setIsCommenting(false)}
        >
          <Field label="Comment">
            <textarea name="comment" rows={3} defaultValue={feedback.comment} />
          </Field>
        </FormDialog>
      )}
    </>
  );
}
