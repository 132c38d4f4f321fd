import type { TranscriptFile } from './types';

type Content = string | object[];

function contentWith(partOf: (file: TranscriptFile) => object) {
  return (text: string, files?: TranscriptFile[]): Content =>
    files ? [...files.map(partOf), ...(text === '' ? [] : [{ type: 'text', text }])] : text;
}

export const openAiContent = contentWith(({ mediaType, filename, base64, text }) => {
  const url = `data:${mediaType};base64,${base64}`;
  const isImage = text === undefined && mediaType.startsWith('image/');
  return isImage
    ? { type: 'image_url', image_url: { url } }
    : { type: 'file', file: { filename, file_data: url } };
});

export const anthropicContent = contentWith(({ mediaType, filename: title, base64, text }) => {
  if (text !== undefined)
    return { type: 'document', title, source: { type: 'text', media_type: 'text/plain', data: text } };
  const source = { type: 'base64', media_type: mediaType, data: base64 };
  return mediaType.startsWith('image/') ? { type: 'image', source } : { type: 'document', title, source };
});
