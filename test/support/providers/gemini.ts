import { googleError } from './errors';
import { jsonSchemaFaults, parametersFaults } from './gemini-schemas';
import { valuesIn } from './json';

const FUNCTION_NAME = /^[a-zA-Z_][a-zA-Z0-9_.:-]{0,63}$/;
const SKIP_SIGNATURE = 'skip_thought_signature_validator';
const GEMINI_3_OR_LATER = /gemini-[3-9]/;

/** What Gemini's own API refuses. The model's name is in the URL. */
export function geminiRefusal({ url, body }, issued) {
  const [fault] = geminiFaults(body, url, issued);
  return fault && googleError(fault);
}

export function* geminiFaults({ tools = [], contents }, model, issued) {
  yield* declarationFaults(tools);
  yield* emptyPartFaults(contents);
  yield* turnOrderFaults(contents);
  yield* foreignSignatureFaults(contents, issued);
  if (GEMINI_3_OR_LATER.test(model)) {
    yield* missingSignatureFaults(contents);
    yield* resultReferenceFaults(contents);
  }
}

const callsOf = (content) => content?.parts.filter((part) => part.functionCall) ?? [];
const resultsOf = (content) => content?.parts.filter((part) => part.functionResponse) ?? [];

function* declarationFaults(tools) {
  for (const [index, { functionDeclarations = [] }] of tools.entries()) {
    for (const [position, { name, parameters, parametersJsonSchema }] of functionDeclarations.entries()) {
      const at = `tools[${index}].function_declarations[${position}]`;
      if (!FUNCTION_NAME.test(name)) {
        yield (
          `* GenerateContentRequest.${at}.name: Invalid function name. Must start with a letter or an underscore. ` +
          'Must be alphameric (a-z, A-Z, 0-9), underscores (_), dots (.), colons (:), or dashes (-), with a maximum length of 64.\n'
        );
      }
      if (parameters) yield* parametersFaults(parameters, `${at}.parameters`);
      if (parametersJsonSchema) yield* jsonSchemaFaults(parametersJsonSchema);
    }
  }
}

function* emptyPartFaults(contents) {
  if (contents.length === 0) yield '* GenerateContentRequest.contents: contents is not specified\n';
  for (const [index, { parts }] of contents.entries()) {
    const at = `* GenerateContentRequest.contents[${index}].parts`;
    if (!parts?.length) yield `${at}: contents.parts must not be empty.\n`;
    for (const [position, part] of parts.entries()) {
      if (Object.keys(part).every((key) => key === 'thought' || key === 'thoughtSignature')) {
        yield `${at}[${position}].data: required oneof field 'data' must have one initialized field\n`;
      }
    }
    if (parts.every(({ text, thoughtSignature }) => text === '' && !thoughtSignature)) {
      yield 'Unable to submit request because it must have a text parameter. Add a text parameter and try again.';
    }
  }
}

function* turnOrderFaults(contents) {
  for (const [index, content] of contents.entries()) {
    const [before, after] = [contents[index - 1], contents[index + 1]];
    if (resultsOf(content).length > 0 && callsOf(before).length === 0) {
      yield 'Please ensure that function response turn comes immediately after a function call turn.';
    }
    if (callsOf(content).length === 0) continue;
    if (!before || before.role === 'model') {
      yield 'Please ensure that function call turn comes immediately after a user turn or after a function response turn.';
    }
    if (resultsOf(after).length !== callsOf(content).length) {
      yield 'Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.';
    }
  }
}

function* foreignSignatureFaults(contents, issued) {
  for (const { thoughtSignature: signature } of contents.flatMap(({ parts }) => parts)) {
    if (!signature || signature === SKIP_SIGNATURE) continue;
    if (!issued.hasSignature('google', signature)) yield 'Corrupted thought signature.';
  }
}

/** Only the steps since the user last spoke are checked, and in each only the first call. */
function* missingSignatureFaults(contents) {
  const start = contents.findLastIndex(
    (content) => content.role === 'user' && resultsOf(content).length === 0,
  );
  for (const [index, content] of contents.entries()) {
    const [first] = callsOf(content);
    if (index < start || !first || first.thoughtSignature) continue;
    yield (
      'Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly, ' +
      'and missing thought_signature may lead to degraded model performance. ' +
      `Additional data, function call \`default_api:${first.functionCall.name}\` , position ${index + 1}. ` +
      'Please refer to https://ai.google.dev/gemini-api/docs/thought-signatures for more details.'
    );
  }
}

/** In a result that is sent as an object, `$ref` names an attached file. */
function* resultReferenceFaults(contents) {
  for (const { functionResponse } of contents.flatMap(resultsOf)) {
    const attached = (functionResponse.parts ?? []).map((part) => part.inlineData?.displayName);
    for (const value of valuesIn(functionResponse.response)) {
      if (typeof value?.$ref !== 'string' || attached.includes(value.$ref)) continue;
      yield `The referenced name \`${value.$ref}\` in function_response.response does not match to a display_name in the function_response.parts.`;
    }
  }
}
