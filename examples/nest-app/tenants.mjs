import { scriptedModel } from './scripted-model.mjs';

export class Tenants {
  /**
   * To give acme a real model, set ACME_MODEL, ACME_MODEL_URL and ACME_API_KEY for any server that speaks Chat
   * Completions. In a product, these come from the tenant's row.
   */
  modelOf(tenant) {
    const setting = (name) => process.env[`${tenant.toUpperCase()}_${name}`];
    if (!setting('MODEL')) return scriptedModel(`script-for-${tenant}`);
    return {
      provider: 'openai-compatible',
      name: setting('MODEL'),
      baseURL: setting('MODEL_URL'),
      apiKey: setting('API_KEY'),
    };
  }
}
