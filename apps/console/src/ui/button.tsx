import type { ComponentProps } from 'react';

/** It never submits a form. `look` has further classes. */
export function Button({ look = '', ...props }: ComponentProps<'button'> & { look?: string }) {
  return <button type="button" className={`button ${look}`} {...props} />;
}
