import { memo } from 'react';
import type { ReactNode } from 'react';
import ReactMarkdown from 'react-markdown';
import type { Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { Boundary } from './boundary';

/** Parsing takes more than linear time on some texts, so a longer one is shown as it is. */
const LONGEST_PARSED = 50_000;

const linkable = (url: string) => (/^(https?:\/\/|mailto:)/i.test(url) ? url : undefined);

function OutsideLink({ href, children }: { href?: string; children?: ReactNode }) {
  if (!href) return <span>{children}</span>;
  return (
    <a href={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

const components: Components = {
  a: OutsideLink,
  // Loading an image would send its address, and whatever a model put in it, to another host.
  img: ({ src, alt }) => <OutsideLink href={src}>[image{alt && `: ${alt}`}]</OutsideLink>,
  input: ({ checked }) => <input type="checkbox" disabled checked={checked} aria-label="Done" />,
  pre: ({ children }) => <pre tabIndex={0}>{children}</pre>,
  table: ({ children }) => (
    <div className="table-scroll" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
};

/** HTML in the text is shown as text. */
export const Markdown = memo(function Markdown({ text }: { text: string }) {
  const plain = <p className="verbatim">{text}</p>;
  if (text.length > LONGEST_PARSED) return plain;
  return (
    <Boundary fallback={plain}>
      <div className="markdown">
        <ReactMarkdown remarkPlugins={[remarkGfm]} urlTransform={linkable} components={components}>
          {text}
        </ReactMarkdown>
      </div>
    </Boundary>
  );
});
