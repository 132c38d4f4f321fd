import { Search } from 'lucide-react';
import { useEffect, useRef } from 'react';
import type { ReactNode } from 'react';
import { fieldText } from './dialog';
import { useFilters } from './use-filters';

interface Props {
  label: string;
  submit: string;
  /** For a list that must be read again even if no filter has changed. */
  onSubmit?: () => void;
  /** Fields, each with the `name` that it has in the address. */
  children: ReactNode;
}

const fieldsOf = (form: HTMLFormElement | null) => [
  ...(form?.querySelectorAll<HTMLInputElement>('[name]') ?? []),
];

export function FilterForm({ label, submit, onSubmit, children }: Props) {
  const [filters, change] = useFilters();
  const form = useRef<HTMLFormElement>(null);
  const address = JSON.stringify(filters);
  useEffect(() => {
    const query = new URLSearchParams(location.search);
    for (const field of fieldsOf(form.current)) field.value = query.get(field.name) ?? '';
  }, [address]);
  return (
    <form
      ref={form}
      className="row wrap filters"
      role="search"
      aria-label={label}
      onSubmit={(event) => {
        event.preventDefault();
        const typed = new FormData(event.currentTarget);
        change(Object.fromEntries([...typed.keys()].map((name) => [name, fieldText(typed, name)])));
        onSubmit?.();
      }}
    >
      {children}
      <button className="button">
        <Search /> {submit}
      </button>
    </form>
  );
}

/** For an admin's filters. */
export const OwnerFields = () => (
  <>
    <input name="user" aria-label="User" placeholder="Any user" />
    <input name="tenant" aria-label="Tenant" placeholder="Any tenant" />
  </>
);
