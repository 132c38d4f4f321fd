import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { identify, isRunning } from './processes';

/**
 * Takes sole use of a data directory, and returns the function that gives it up.
 * Each claimant writes its own file before it looks for others, so two can never both win,
 * as they could when replacing one shared, stale lock file.
 */
export function claimDataDir(dataDir: string): () => void {
  const claims = join(dataDir, 'claims');
  mkdirSync(claims, { recursive: true, mode: 0o700 });
  const ours = `${process.pid}.${identify(process.pid)?.birth}.${randomUUID()}`;
  writeFileSync(join(claims, ours), '');
  const release = () => rmSync(join(claims, ours), { force: true });

  for (const claim of readdirSync(claims).filter((name) => name !== ours)) {
    const [pid, birth = ''] = claim.split('.');
    if (isRunning({ pid: Number(pid), birth })) {
      release();
      throw new Error(
        `${dataDir} is in use by process ${pid}. Stop that process, or set THREADLOG_DATA_DIR to another folder.`,
      );
    }
    rmSync(join(claims, claim), { force: true });
  }
  return release;
}
