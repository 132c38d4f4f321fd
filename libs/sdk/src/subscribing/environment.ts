/** An empty value counts as unset, as it does for the services. */
export function fromEnvironment(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}
