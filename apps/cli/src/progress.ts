import { SingleBar } from 'cli-progress';

export type Report = (done: number, total: number) => void;

/**
 * From the first report on, shows a bar on stderr with the rate and the time left.
 * Without a terminal it prints a line every five seconds.
 */
export async function withProgress<T>(unit: string, work: (report: Report) => Promise<T>): Promise<T> {
  const began = performance.now();
  const bar = new SingleBar({
    format: `{bar} {percentage}% | {value}/{total} ${unit} | {rate} ${unit}/s | {eta_formatted} left`,
    stream: process.stderr,
    noTTYOutput: true,
    notTTYSchedule: 5000,
    barsize: 24,
  });
  const report: Report = (done, total) => {
    if (!bar.isActive) bar.start(total, 0, { rate: 0 });
    bar.setTotal(total);
    bar.update(done, { rate: Math.round((done * 1000) / (performance.now() - began)) });
  };
  return work(report).finally(() => bar.stop());
}
