import { createHash, randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { LoopbackServer } from './loopback-server';
import { answerJson } from './mcp-servers';

/** An OAuth server with PKCE. A refresh token works once, and its second use ends the grant. */
export class AuthorizationServer extends LoopbackServer {
  /** Every token that it has given out. */
  issued = [];
  requests = [];
  accessTokens = new Map();
  refreshTokens = new Map();
  codes = new Map();
  /** Answers in the token endpoint's place. */
  fail = undefined;
  server = createServer((request, response) => void this.serve(request, response));

  /** What a person does in a browser. Gives the code. */
  consent(authorizationUrl, user) {
    const code = randomUUID();
    this.codes.set(code, { user, ...Object.fromEntries(authorizationUrl.searchParams) });
    return code;
  }

  /** An `intercept` for an MCP server, which notes the `user` on each request that it lets through. */
  protect(resource, scopeFor = () => 'read') {
    this.resource = resource;
    return (request, response) => {
      const grant = this.accessTokens.get(request.headers.authorization?.replace('Bearer ', ''));
      const scope = scopeFor(request);
      request.user = grant?.user;
      if (grant?.scope.includes(scope)) return false;
      const error = grant ? 'insufficient_scope' : 'invalid_token';
      const challenge = `Bearer error="${error}", scope="${scope}", resource_metadata="${this.url}/resource"`;
      const body = { error, token: request.headers.authorization };
      return answerJson(response, grant ? 403 : 401, body, { 'www-authenticate': challenge });
    };
  }

  async serve(request, response) {
    const form = Object.fromEntries(new URLSearchParams(await text(request)));
    this.requests.push({ headers: request.headers, ...form });
    if (request.url === '/resource')
      return answerJson(response, 200, { resource: this.resource, authorization_servers: [this.url] });
    if (request.url !== '/token') {
      return answerJson(response, 200, {
        issuer: this.url,
        authorization_endpoint: `${this.url}/authorize`,
        token_endpoint: `${this.url}/token`,
        response_types_supported: ['code'],
        code_challenge_methods_supported: ['S256'],
      });
    }
    if (this.fail) return this.fail(form, response);
    const grant = this.grantFor(form, request.headers);
    if (!grant)
      return answerJson(response, 400, {
        error: 'invalid_grant',
        error_description: `Not ${form.refresh_token}`,
      });
    const [access_token, refresh_token] = [randomUUID(), randomUUID()];
    this.issued.push(access_token, refresh_token);
    this.accessTokens.set(access_token, grant);
    this.refreshTokens.set(refresh_token, { grant });
    answerJson(response, 200, { token_type: 'Bearer', access_token, refresh_token, scope: grant.scope });
  }

  grantFor({ grant_type, code, code_verifier, refresh_token }, { authorization }) {
    if (grant_type === 'client_credentials')
      return authorization === `Basic ${btoa('engine:secret')}` && { user: 'engine', scope: 'read' };
    if (grant_type === 'authorization_code') {
      const grant = this.codes.get(code);
      return (
        grant?.code_challenge === createHash('sha256').update(code_verifier).digest('base64url') && grant
      );
    }
    const known = this.refreshTokens.get(refresh_token);
    if (!known) return undefined;
    if (known.isSpent) known.grant.isEnded = true;
    known.isSpent = true;
    return !known.grant.isEnded && known.grant;
  }
}
