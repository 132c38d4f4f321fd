/** What a hook did, as the tables keep it. Nearly all pass, and that is not worth a reader's attention. */
export const storedVerdict = (verdict = 'passed') => (verdict === 'passed' ? null : verdict);
