import { useEffect, useRef } from 'react';
import type { ReactNode } from 'react';
import { Button } from './button';
import { Problem } from './states';

interface Props {
  title: string;
  /** The label of the button that does it. */
  confirm: string;
  isDestructive?: boolean;
  action?: { isPending: boolean; problem?: string };
  onConfirm: (fields: FormData) => void;
  onClose: () => void;
  children: ReactNode;
}

/** A form in front of the page. It is open for as long as it is drawn. */
export function FormDialog({ title, confirm, isDestructive, action, onConfirm, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    const opener = document.activeElement;
    dialog.current?.showModal();
    return () => {
      // The opener is gone if the dialog removed its row.
      const next = opener?.isConnected ? opener : document.querySelector('main');
      if (next instanceof HTMLElement) next.focus();
    };
  }, []);
  return (
    <dialog ref={dialog} className="card dialog" aria-label={title} onClose={onClose}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          if (!action?.isPending) onConfirm(new FormData(event.currentTarget));
        }}
      >
        <h2>{title}</h2>
        {children}
        {action?.problem && <Problem>{action.problem}</Problem>}
        <div className="row end">
          <Button onClick={onClose}>Cancel</Button>
          <button
            className={`button ${isDestructive ? 'danger' : 'primary'}`}
            aria-disabled={action?.isPending}
          >
            {confirm}
          </button>
        </div>
      </form>
    </dialog>
  );
}

export function Field({ label, hint, children }: { label: string; hint?: string; children: ReactNode }) {
  return (
    <div className="field">
      <label>
        <span>{label}</span>
        {children}
      </label>
      {hint && <p className="fine">{hint}</p>}
    </div>
  );
}

export const fieldText = (fields: FormData, name: string) =>
  ((fields.get(name) as string | null) ?? '').trim();
