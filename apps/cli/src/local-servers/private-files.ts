import { chmodSync, existsSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { messageOf } from '@threadlog/log';

const OWNER_ONLY = 0o700;

/** Takes away what the group and others may do with a file or folder, if it is there. */
export function keepFromOthers(path: string): void {
  if (!existsSync(path)) return;
  const permissions = statSync(path).mode & 0o777;
  const ownersPart = permissions & OWNER_ONLY;
  if (permissions === ownersPart) return;
  try {
    chmodSync(path, ownersPart);
  } catch (cause) {
    throw new Error(
      `Other users can read ${path}, and it cannot be made private (${messageOf(cause)}). ` +
        'Make this user its owner, or set THREADLOG_DATA_DIR to another folder.',
      { cause },
    );
  }
}

export function makePrivateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: OWNER_ONLY });
  keepFromOthers(path);
}

/** A mode applies only to a file that is created, so an earlier one is removed first. */
export function writePrivateFile(path: string, text: string): void {
  rmSync(path, { force: true });
  writeFileSync(path, text, { mode: 0o600, flag: 'wx' });
}
