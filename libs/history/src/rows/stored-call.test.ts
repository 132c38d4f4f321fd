import fc from 'fast-check';
import { toolCallsContent } from '../v1';
import { contentOfCalls, storedCall } from './stored-call';

const text = fc.string({ unit: 'binary', maxLength: 600, size: 'max' });
const outcome = fc.record({
  tool_name: fc.string(),
  call_id: fc.string(),
  output_result: fc.option(text),
  error_message: fc.option(text, { freq: 2 }),
});

test("a turn's calls are written byte for byte as v1 writes them", () => {
  fc.assert(
    fc.property(fc.array(outcome, { maxLength: 3 }), (outcomes) => {
      expect(contentOfCalls(outcomes)).toBe(toolCallsContent(outcomes.map(storedCall)));
    }),
    { seed: 1, numRuns: 100 },
  );
});
