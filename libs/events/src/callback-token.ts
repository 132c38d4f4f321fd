import { hash } from 'node:crypto';

// A token names its conversation, so that a callback needs no table to find it. The log has only its hash.

const TOKEN = /^tlcb_([0-9a-f]{8})([0-9a-f]{4})([0-9a-f]{4})([0-9a-f]{4})([0-9a-f]{12})[0-9a-f]{48}$/;

/** `secret` gives so many random bytes, in hex. */
export const newCallbackToken = (conversationId: string, secret: (bytes: number) => string) =>
  `tlcb_${conversationId.replaceAll('-', '')}${secret(24)}`;

export const conversationOfToken = (token: string) => TOKEN.exec(token)?.slice(1).join('-');

export const hashOfToken = (token: string) => hash('sha256', token);

export const withoutCallbackTokens = (text: string) => text.replace(/tlcb_[0-9a-f]{80}/g, '[REDACTED]');
