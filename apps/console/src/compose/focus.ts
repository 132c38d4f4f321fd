export const MESSAGE_FIELD = 'message-field';

export const focusField = () => document.getElementById(MESSAGE_FIELD)?.focus();

/** On a phone, focus in a field would bring up the keyboard. */
export const hasKeyboard = () => matchMedia('(pointer: fine)').matches;

/** For a control that goes once it is pressed. Its focus would fall back to the top of the page. */
export function focusComposer(): void {
  const field = document.getElementById(MESSAGE_FIELD);
  (hasKeyboard() ? field : field?.closest('form'))?.focus();
}
