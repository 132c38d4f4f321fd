export { countHeld, heldConversations, releaseHold } from './holds';
export type { HeldConversation } from './holds';
export { noteEndChecked } from './loss';
export { fateOf, isReallyLost } from './witness';
