import { createHash, hash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import { attempt } from 'es-toolkit/util';

export const FORMAT = 1;
const MANIFEST = 'manifest.json';

const anyObject = z.record(z.string(), z.unknown());
const snapshot = z.object({ bytes: z.int(), sha256: z.string(), config: anyObject, state: anyObject });
const manifestSchema = z.object({
  format: z.literal(FORMAT),
  namespace: z.string(),
  created_at: z.string(),
  /** Conversations that were being erased while the backup was taken, and that it may hold in part. */
  erasing: z.array(z.guid()),
  streams: z.object({ events: snapshot, bodies: snapshot, state: snapshot }),
});

export type Manifest = z.infer<typeof manifestSchema>;

export const snapshotPath = (dir: string, part: string) => join(dir, `${part}.tar.s2`);

export async function fingerprint(path: string): Promise<{ bytes: number; sha256: string }> {
  const digest = createHash('sha256');
  await pipeline(createReadStream(path), digest);
  return { bytes: (await stat(path)).size, sha256: digest.digest('hex') };
}

const checksum = (value: unknown) => hash('sha256', JSON.stringify(value));

/** Written last, so a folder without one is a backup that did not finish. */
export function writeManifest(dir: string, manifest: Manifest): Promise<void> {
  const text = `${JSON.stringify({ ...manifest, sha256: checksum(manifest) }, null, 2)}\n`;
  return writeFile(join(dir, MANIFEST), text, { mode: 0o600, flush: true });
}

/** The manifest of a backup whose files are all there and unchanged. */
export async function checkedManifest(dir: string): Promise<Manifest> {
  const unusable = (why: string) => new Error(`Cannot restore ${dir}: ${why}. Nothing was changed.`);
  const damaged = (why: string) => unusable(`the backup is damaged (${why}); use another copy`);
  const text = await readFile(join(dir, MANIFEST), 'utf8').catch((error: NodeJS.ErrnoException) => {
    throw unusable(
      `${MANIFEST} cannot be read (${error.code}); name a folder that \`threadlog backup\` finished`,
    );
  });
  const [, stored] = attempt(() => anyObject.parse(JSON.parse(text)));
  if (!stored) throw damaged(`${MANIFEST} is not a JSON object`);
  const { sha256, ...content } = stored;
  if (Number(content.format) > FORMAT) throw unusable('a later release wrote it; upgrade Threadlog');
  const manifest = manifestSchema.safeParse(content).data;
  if (!manifest || sha256 !== checksum(content)) throw damaged(`${MANIFEST} does not match its checksum`);
  for (const [part, expected] of Object.entries(manifest.streams)) {
    const found = await fingerprint(snapshotPath(dir, part)).catch((error: NodeJS.ErrnoException) => {
      throw damaged(`${snapshotPath('', part)} cannot be read: ${error.code}`);
    });
    if (found.sha256 !== expected.sha256)
      throw damaged(`${snapshotPath('', part)} does not match its checksum`);
  }
  return manifest;
}
