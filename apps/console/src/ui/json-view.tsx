import { Check, Copy } from 'lucide-react';
import { memo, useState } from 'react';
import { indentJson, jsonTokens } from './json-tokens';

/** Past this many characters, an element for each token makes the page slow. */
const LONGEST_COLOURED = 30_000;

/** Formatted if it is JSON, and as it is otherwise. */
export const JsonView = memo(function JsonView({ label, text }: { label: string; text: string }) {
  return (
    <figure className="code">
      <figcaption>
        {label}
        <CopyButton label={label} text={text} />
      </figcaption>
      <pre tabIndex={0}>{text === '' ? <i className="muted">empty</i> : coloured(text)}</pre>
    </figure>
  );
});

function coloured(text: string) {
  if (text.length > LONGEST_COLOURED) return indentJson(text);
  const spans = jsonTokens(text)?.map((token, index) => (
    <span key={index} className={`json-${token.kind}`}>
      {token.text}
    </span>
  ));
  return spans ?? text;
}

function CopyButton({ label, text }: { label: string; text: string }) {
  const [copied, setCopied] = useState(false);
  // Browsers offer the clipboard only on HTTPS and on localhost.
  if (!isSecureContext) return null;
  return (
    <button
      type="button"
      className="icon-button small"
      aria-label={copied ? 'Copied' : `Copy ${label}`}
      onClick={() => void navigator.clipboard.writeText(text).then(() => setCopied(true))}
      onBlur={() => setCopied(false)}
    >
      {copied ? <Check /> : <Copy />}
    </button>
  );
}
