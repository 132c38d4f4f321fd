import { randomBytes } from 'node:crypto';

const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

/** A picture of one pixel. Readers ignore what follows its end, so that makes it unique, or large. */
export const png = (after = randomBytes(12)) =>
  Buffer.concat([Buffer.from(PIXEL, 'base64'), Buffer.from(after)]);

export const pdf = () => Buffer.from(`%PDF-1.4\n% ${randomBytes(12).toString('hex')}\n%%EOF\n`);

export const image = (bytes, media_type = 'image/png') => ({ media_type, data: bytes.toString('base64') });

export const attachment = (filename, mime_type, bytes) => ({
  filename,
  mime_type,
  data_base64: Buffer.from(bytes).toString('base64'),
});

export const dataUrl = (bytes, type = 'image/png') => `data:${type};base64,${bytes.toString('base64')}`;
