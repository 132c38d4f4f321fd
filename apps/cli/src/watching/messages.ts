import type { Environment } from '@threadlog/service/environment';

/** What an engine's process tells `up --watch`. */
export type Report =
  | { type: 'file'; file: string }
  | { type: 'loaded'; isDemo: boolean }
  | { type: 'started' }
  | { type: 'failed'; error: string };

/** The one message the other way. It comes once the config has loaded and the servers run. */
export interface StartOrder {
  settings: Environment;
}
