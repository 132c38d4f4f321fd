import { Controller, Res } from '@nestjs/common';
import { create as contentDisposition } from 'content-disposition';
import type { FastifyReply } from 'fastify';
import { contentTypeOf, Files } from '../conversations/files';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { readId } from '../http/validation';

@Controller()
export class FilesController {
  constructor(private readonly files: Files) {}

  /** Always a download: a user's HTML or SVG must never run as a page of this origin. */
  @Route(
    'GET /api/conversations/:id/files/:fileId',
    "The bytes of a message's file, or of an image that a tool returned",
  )
  async read({ caller, id, params: { fileId = '' } }: Input, @Res() reply: FastifyReply): Promise<void> {
    const { file, bytes } = await this.files.read(caller, id, readId(fileId, 'fileId'));
    await reply
      .type(contentTypeOf(file))
      .header('content-disposition', contentDisposition(file.filename))
      .header('cache-control', 'no-store')
      .send(bytes);
  }
}
