import { Markup } from './markup';

export const STYLE = new Markup(`
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --ink: #1b1f24; --soft: #57606a; --line: #d8dee4;
  --old: #ffe0de; --new: #d3f5dc;
  --calls_changed: #b42318; --failed: #7d3cc8; --text_changed: #8a5a00; --same: #1a7035;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #101317; --card: #191d23; --ink: #e6e9ed; --soft: #9ea7b3; --line: #343b45;
    --old: #5c2420; --new: #1b4a2b;
    --calls_changed: #ff9b92; --failed: #cfa9ff; --text_changed: #ecc063; --same: #72d48c;
  }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 76rem; margin: auto; padding: 2rem 1rem; }
h1 { margin: 0; font-size: 1.6rem; }
h2 { margin: 2rem 0 .6rem; font-size: 1.15rem; }
h3 { margin: 0; font-size: .95rem; }
p, pre { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; unicode-bidi: plaintext; }
pre, code { font: 13px/1.5 ui-monospace, monospace; }
small, dt { color: var(--soft); font-size: 13px; font-weight: 400; overflow-wrap: anywhere; }
del { background: var(--old); text-decoration: none; }
ins { background: var(--new); text-decoration: none; }
.calls_changed { --accent: var(--calls_changed); } .failed { --accent: var(--failed); }
.text_changed { --accent: var(--text_changed); } .same { --accent: var(--same); }
.counts { display: grid; grid-template-columns: repeat(auto-fit, minmax(9rem, 1fr)); gap: .75rem; margin: 1.25rem 0 .75rem; }
.counts a, .totals, .notice, .conclusions, .turn { background: var(--card); border: 1px solid var(--line); border-radius: 8px; }
.counts a { padding: .7rem 1rem; color: inherit; text-decoration: none; }
.counts b { display: block; font-size: 1.8rem; line-height: 1.2; color: var(--accent); }
.totals, .notice, .conclusions { margin: .75rem 0; padding: .7rem 1rem; }
.totals dd { margin: 0; }
.notice { border-color: var(--text_changed); }
.totals, .sides { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); column-gap: 1.5rem; }
.turn { margin: .5rem 0; border-left: 4px solid var(--accent); content-visibility: auto; contain-intrinsic-size: auto 3rem; }
.turn > summary { padding: .6rem 1rem; font-weight: 600; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
summary { cursor: pointer; }
.body, .side { display: grid; grid-template-columns: minmax(0, 1fr); gap: .6rem; align-content: start; }
.body { padding: 0 1rem 1rem; }
.message, .call, .findings { padding: .4rem .6rem; background: var(--page); border-radius: 6px; }
.call.differs { outline: 2px solid var(--accent); }
.call summary { color: var(--soft); font-size: 13px; }
.member { padding-left: .7rem; border-left: 2px solid var(--line); }
.verdict { margin-right: .3rem; padding: 0 .5rem; border: 1px solid; border-radius: 1rem; font-size: 13px; color: var(--soft); }
.is-better { color: var(--same); } .is-worse { color: var(--calls_changed); }
.error { color: var(--calls_changed); }
@media (max-width: 40rem) { .totals, .sides { grid-template-columns: minmax(0, 1fr); row-gap: 1rem; } }
`);
