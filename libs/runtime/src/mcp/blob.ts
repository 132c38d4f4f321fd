const UNKNOWN = 'application/octet-stream';
const MEDIA = /^(image|audio|video)\/|^application\/pdf$/;
/** Providers know these types only by their usual names. */
const USUAL_NAMES: Record<string, string | undefined> = {
  'image/jpg': 'image/jpeg',
  'audio/x-wav': 'audio/wav',
  'audio/wave': 'audio/wav',
  'audio/mp3': 'audio/mpeg',
};

/** Base64 from a result: as text if that is what it holds, so that it is redacted and any model reads it, or else as a file. */
export function readBlob(base64: string, declared: string): string | { media_type: string; bytes: Buffer } {
  const bytes = Buffer.from(base64, 'base64');
  const media_type = typeOf(bytes, declared);
  const text = MEDIA.test(media_type) ? undefined : textOf(bytes, declared);
  return text ?? { media_type, bytes };
}

function typeOf(bytes: Buffer, declared: string): string {
  // Servers that read files often give a PDF no type, or a general one.
  if (bytes.toString('latin1', 0, 5) === '%PDF-') return 'application/pdf';
  const essence = (declared.split(';', 1)[0] ?? '').trim().toLowerCase();
  return /^[a-z]{1,16}\/[\w.+-]{1,127}$/.test(essence) ? (USUAL_NAMES[essence] ?? essence) : UNKNOWN;
}

function textOf(bytes: Buffer, declared: string): string | undefined {
  const charset = /charset="?([\w-]+)/i.exec(declared)?.[1] ?? 'utf-8';
  try {
    // What is said to be text stays text, even with a few bytes of another encoding.
    const text = new TextDecoder(charset, { fatal: !/^text\//i.test(declared) }).decode(bytes);
    return text.includes('\0') ? undefined : text;
  } catch {
    return undefined;
  }
}
