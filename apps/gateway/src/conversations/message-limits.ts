import { BadRequestException, PayloadTooLargeException } from '@nestjs/common';
import { LIMITS } from '@threadlog/events';

export const MAX_KEY_LENGTH = 255;

export function checkContent(content: string, hasFiles = false): void {
  if (content.trim() === '' && !hasFiles) throw new BadRequestException('content must not be empty');
  if (Buffer.byteLength(content) > LIMITS.messageBytes)
    throw new PayloadTooLargeException(`content is over the limit of 1 MiB (${LIMITS.messageBytes} bytes).`);
}

export function checkIdempotencyKey(key: string | undefined): void {
  if (key !== undefined && (key === '' || key.length > MAX_KEY_LENGTH))
    throw new BadRequestException(`Idempotency-Key must have 1 to ${MAX_KEY_LENGTH} characters.`);
}
