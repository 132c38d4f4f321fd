import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';

const BIN = join(import.meta.dirname, '../../dist/apps/cli/src/main.js');
const REPORT_PEAK =
  'data:text/javascript,process.on("exit",()=>console.error("\\npeak",process.resourceUsage().maxRSS))';

/** Runs a `threadlog` command, and gives its JSON result, its time and its peak resident memory. */
export async function measureCommand(command, options) {
  const began = performance.now();
  const args = ['--import', REPORT_PEAK, BIN, ...command, '--json'];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, {
    ...options,
    maxBuffer: 2 ** 28,
  });
  return {
    result: JSON.parse(stdout),
    seconds: Number(((performance.now() - began) / 1000).toFixed(1)),
    peak_mb: Math.round((Number(/^peak (\d+)$/m.exec(stderr)[1]) * 1024) / 1e6),
  };
}
