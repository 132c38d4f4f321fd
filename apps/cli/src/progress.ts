import { SingleBar } from 'cli-progress';

export interface Progress {
  update(done: number, total?: number): void;
  stop(): void;
}

/** A bar on stderr with the rate and the time left. Without a terminal it prints a line every five seconds. */
export function startProgress(unit: string, total: number): Progress {
  const began = performance.now();
  const bar = new SingleBar({
    format: `{bar} {percentage}% | {value}/{total} ${unit} | {rate} ${unit}/s | {eta_formatted} left`,
    stream: process.stderr,
    noTTYOutput: true,
    notTTYSchedule: 5000,
    barsize: 24,
  });
  bar.start(total, 0, { rate: 0 });
  return {
    update(done, newTotal) {
      if (newTotal !== undefined) bar.setTotal(newTotal);
      bar.update(done, { rate: Math.round((done * 1000) / (performance.now() - began)) });
    },
    stop: () => bar.stop(),
  };
}

/** Shows a bar from the first report on, for work that learns its total as it goes. */
export async function withProgress<T>(
  unit: string,
  work: (report: (done: number, total: number) => void) => Promise<T>,
): Promise<T> {
  let progress: Progress | undefined;
  try {
    return await work((done, total) => (progress ??= startProgress(unit, total)).update(done, total));
  } finally {
    progress?.stop();
  }
}
