import { createContext } from 'react';

/** The reader is an operator in a customer's conversation, who may reply and hand it back, and change nothing else. */
export const GuestContext = createContext(false);
