import type { LucideIcon } from 'lucide-react';
import type { ComponentProps } from 'react';

/** It never submits a form. `look` has further classes. */
export function Button({ look = '', ...props }: ComponentProps<'button'> & { look?: string }) {
  return <button type="button" className={`button ${look}`} {...props} />;
}

export function IconButton({
  icon: Icon,
  label,
  ...props
}: ComponentProps<'button'> & { icon: LucideIcon; label: string }) {
  return (
    <button type="button" className="icon-button" aria-label={label} title={label} {...props}>
      <Icon />
    </button>
  );
}
