import { Menu, WifiOff } from 'lucide-react';
import { useRef, useState } from 'react';
import type { MouseEvent, ReactNode } from 'react';
import { useOpenGates } from './lists';
import { statusOf } from './session';
import { Sidebar } from './sidebar';

const OFFLINE = 'Offline. This is what was last loaded. Reconnecting…';

interface Props {
  title: string;
  actions?: ReactNode;
  /** The page's own stream is lost. */
  offline?: boolean;
  /** Why the page's own reads fail. */
  trouble?: Error;
  children: ReactNode;
}

export function Page({ title, actions, offline, trouble, children }: Props) {
  // The gates are polled on every page, so they tell whether the gateway answers.
  const polled = useOpenGates().error;
  const error = trouble ?? polled;
  const isCut = offline || statusOf(error) === undefined;
  return (
    <>
      <title>{`${title} · Threadlog`}</title>
      <header className="page-head">
        <Drawer />
        <h1 className="clip">{title}</h1>
        {actions}
      </header>
      <div role="status">
        {(offline || error) && (
          <p className="notice offline tone-warn">
            <WifiOff />
            {isCut ? OFFLINE : `${error?.message} Trying again…`}
          </p>
        )}
      </div>
      {children}
    </>
  );
}

/** The sidebar, at phone width. */
function Drawer() {
  const dialog = useRef<HTMLDialogElement>(null);
  const [open, setOpen] = useState(false);
  const show = () => {
    setOpen(true);
    dialog.current?.showModal();
  };
  const closeOnLinkOrBackdrop = ({ target }: MouseEvent) => {
    if (target === dialog.current || (target as Element).closest('a')) dialog.current?.close();
  };
  return (
    <>
      <button type="button" className="icon-button narrow-only" aria-label="Menu" onClick={show}>
        <Menu />
      </button>
      <dialog
        ref={dialog}
        className="drawer"
        aria-label="Menu"
        onClick={closeOnLinkOrBackdrop}
        onClose={() => setOpen(false)}
      >
        {open && <Sidebar />}
      </dialog>
    </>
  );
}
