/** One for each Threadlog that runs in this process with a database. */
const claims = new Set<{ databaseUrl: string; namespace: string }>();

/** Two that both take the process's `DATABASE_URL` would serve each other's conversations. Gives the claim's release. */
export function claimDatabase(databaseUrl: string, namespace: string): () => void {
  const other = [...claims].find((held) => held.databaseUrl === databaseUrl && held.namespace !== namespace);
  if (other)
    throw new Error(
      `The namespace "${other.namespace}" uses this database. Give "${namespace}" a databaseUrl with a database or schema of its own.`,
    );
  const claim = { databaseUrl, namespace };
  claims.add(claim);
  return () => void claims.delete(claim);
}
