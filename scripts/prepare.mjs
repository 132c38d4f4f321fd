// npm runs this before it packs, before it installs from a git URL, and after every install in the checkout itself.
// Only the first two need dist; a build after `npm ci` would be repeated by `npm run build`.
import { realpathSync } from 'node:fs';
import { ROOT } from './build.mjs';

const { npm_command, npm_config_local_prefix, npm_config_global } = process.env;
const isOwnCheckout = npm_config_local_prefix && realpathSync(npm_config_local_prefix) === realpathSync(ROOT);
const isHandedOn = ['pack', 'publish', 'link'].includes(npm_command) || npm_config_global === 'true';

if (!isOwnCheckout || isHandedOn) await import('./set-up.mjs');
