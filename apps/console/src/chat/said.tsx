import { Fold } from '../ui/fold';

/** A person's message. */
export function Said({ text }: { text: string }) {
  if (text === '') return null;
  return (
    <div className="bubble">
      <Fold text={text}>
        <p className="said verbatim" dir="auto">
          {text}
        </p>
      </Fold>
    </div>
  );
}
