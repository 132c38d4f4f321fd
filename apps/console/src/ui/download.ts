/** Whatever its type, it is saved and never opened: a user's HTML must not run as a page of this origin. */
export function download(content: BlobPart, filename: string): void {
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: filename }).click();
  URL.revokeObjectURL(href);
}
