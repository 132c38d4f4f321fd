/** `crypto.randomUUID` is missing on a plain HTTP address. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join('-');
