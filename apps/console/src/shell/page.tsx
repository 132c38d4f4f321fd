import { Menu } from 'lucide-react';
import { useRef, useState } from 'react';
import type { MouseEvent, ReactNode } from 'react';
import { Banner } from '../health/banner';
import { useSession } from './session';
import { Sidebar } from './sidebar';

interface Props {
  title: string;
  actions?: ReactNode;
  /** Stays at the very bottom. */
  dock?: ReactNode;
  children: ReactNode;
}

export function Page({ title, actions, dock, children }: Props) {
  const { admin } = useSession();
  return (
    <>
      <title>{`${title} · Threadlog`}</title>
      <header className="page-head">
        <Drawer />
        <h1 className="clip">{title}</h1>
        {actions}
      </header>
      {children}
      <Banner isForAdmin={admin} />
      {dock}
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
