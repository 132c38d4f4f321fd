export interface NamedServer {
  name: string;
  isOptional: boolean;
  /** Its own names for the tools that the agent gets. */
  tools: readonly string[];
}

/**
 * For each server, the names under which its tools are offered, in their order. No name depends on whether an optional
 * server is there, since engines differ in that, and a call that waits at a gate is known only by its name.
 * A tool gets none if its only one could be another optional server's.
 */
export function offeredNames(
  own: readonly string[],
  servers: readonly NamedServer[],
): (string | undefined)[][] {
  const optional = servers.filter(({ isOptional }) => isOptional);
  const required = servers.filter(({ isOptional }) => !isOptional);
  const listed = [...own, ...required.flatMap(({ tools }) => tools)];
  const taken = new Set(listed);
  const takePrefixed = (server: NamedServer, tool: string) => {
    let name = `${server.name}_${tool}`;
    while (taken.has(name)) name = `${server.name}_${name}`;
    taken.add(name);
    return name;
  };
  const names = new Map<NamedServer, (string | undefined)[]>();

  for (const server of required) {
    const clashes = (tool: string) => listed.indexOf(tool) !== listed.lastIndexOf(tool);
    names.set(
      server,
      server.tools.map((tool) => (clashes(tool) ? takePrefixed(server, tool) : tool)),
    );
  }

  const takenByRequired = new Set(taken);
  for (const server of optional) {
    const isAlone = optional.length === 1;
    if (isAlone) for (const tool of server.tools) taken.add(tool);
    // With servers `git` and `git_hub`, all that begins with `git_hub_` belongs to the second.
    const longer = optional.filter(({ name }) => name.startsWith(`${server.name}_`));
    const nameOf = (tool: string) => {
      if (isAlone && !takenByRequired.has(tool)) return tool;
      const isAnothers = (name: string) => longer.some((other) => name.startsWith(`${other.name}_`));
      const name = takePrefixed(server, tool);
      if (!isAnothers(name)) return name;
      taken.delete(name);
      return undefined;
    };
    names.set(server, server.tools.map(nameOf));
  }
  return servers.map((server) => names.get(server) ?? []);
}
