/** npm passes on the Ctrl-C that the terminal has already sent, so only a later signal is a second one. */
export const ECHO_MS = 1000;
