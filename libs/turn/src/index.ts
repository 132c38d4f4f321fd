export * from './arguments';
export * from './changes';
export { withClosingText } from './closing-text';
export * from './cut';
export * from './drafts';
export * from './follower';
export * from './json';
export * from './pause';
export * from './turn';
