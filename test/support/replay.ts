import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { configSource, World } from './world';

/** Gives each test a second World, as the model and the tools of the config that is tried. */
export function useReplay(stack, config) {
  const replay = {
    /** `changes` replace options of the config. */
    commandLine(args = [], changes = {}, file = `once-${randomUUID()}.mjs`) {
      writeFileSync(join(stack.dir, file), configSource(replay.world.url, { ...config, ...changes }));
      return ['replay', '--config', file, ...args];
    },
    spawn: (args, changes) => stack.spawn(replay.commandLine(args, changes, 'next.mjs')),
    run: (args, changes) => stack.cli(replay.commandLine(args, changes)),
    async json(args = [], changes = {}) {
      const { code, stdout, stderr } = await replay.run(['--json', ...args], changes);
      if (!stdout) throw new Error(stderr);
      return { code, stderr, ...JSON.parse(stdout) };
    },
    /** Replays a turn's conversation with these steps for its prompt, and gives the last turn that is listed. */
    async turn({ thread, prompt }, steps, changes = {}) {
      replay.world.script(steps, prompt);
      return (await replay.json(['--conversation', thread], changes)).turns.at(-1);
    },
  };
  beforeEach(async () => (replay.world = await new World().start()));
  afterEach(() => {
    replay.world.stop();
    expect([replay.world.toolRuns, replay.world.refusals]).toEqual([[], []]);
  });
  return replay;
}
