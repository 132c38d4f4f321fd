import { once } from 'node:events';
import { Controller, Res } from '@nestjs/common';
import { create as contentDisposition } from 'content-disposition';
import type { FastifyReply } from 'fastify';
import { personKey } from '@threadlog/events';
import type { StoredFile } from '@threadlog/events';
import { Lines } from '@threadlog/log';
import { contentTypeOf, Files } from '../conversations/files';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { readId } from '../http/validation';

/** For one person. Each is in memory until it is sent. Others wait, since a page asks for all its pictures at once. */
const DOWNLOADS_AT_ONCE = 8;

/** A name is its sender's or a tool's text, and a client that trusts the header must not be led to another folder. */
function savedName({ filename = '' }: StoredFile): string | undefined {
  const name = filename.split(/[/\\]/).at(-1) ?? '';
  return ['', '.', '..'].includes(name) ? undefined : name;
}

@Controller()
export class FilesController {
  private readonly downloads = new Lines(DOWNLOADS_AT_ONCE);

  constructor(private readonly files: Files) {}

  /** Always a download: a user's HTML or SVG must never run as a page of this origin. */
  @Route(
    'GET /api/conversations/:id/files/:fileId',
    "The bytes of a message's file, or of one that a tool returned or attached",
  )
  async read({ caller, id, params: { fileId = '' } }: Input, @Res() reply: FastifyReply): Promise<void> {
    const download = async () => {
      if (reply.raw.destroyed) return;
      // A reply resolves as soon as its bytes are queued, and they are in memory until it closes.
      const closed = once(reply.raw, 'close').catch(() => {});
      const { file, bytes } = await this.files.read(caller, id, readId(fileId, 'fileId'));
      await reply
        .type(contentTypeOf(file))
        .header('content-disposition', contentDisposition(savedName(file)))
        .header('cache-control', 'no-store')
        .send(bytes);
      await closed;
    };
    await this.downloads.run(personKey(caller), download);
  }
}
