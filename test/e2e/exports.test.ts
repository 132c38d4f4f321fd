import { join } from 'node:path';
import ts from 'typescript';
import { ROOT } from '../support/cli';

// Each of these names must keep working. Add one on purpose, and never remove one.
const CLIENT = `
  AgentStep AgentStepFrame CallState ChatFrame ClientOptions ConversationState FlatEvent GateDecision
  GatewayClient GatewayError HistoryPage Listing LiveItem LoggedEvent ModelStep PendingGate
  RunResult SendOptions Stats StreamOptions SystemStatus TextDelta Thread ThreadList ToolCall ToolExecution Turn
  TurnState agUiAgent`;
const EXPORTS = {
  'libs/sdk/src/index.ts': `${CLIENT}
    AgentConfig AiSdkModel ClientToolConfig Config Delivery EventData EventHandler EventStream EventType JsonSchema
    Identity McpServerConfig ModelConfig ModelServerName ModelServerRules PriceConfig ProjectionDefinition
    ProjectionSql PublicError RecordOptions RecordedTool RecordedUsage SubscribeOptions Subscription
    ThreadContext ThreadlogEvent ToolConfig ToolContext TurnRecorder TypedSchema defineConfig defineProjection
    Attachment MessageFile StepContext Stored AiSdkTool HookedFile Hooks ModelChoice defineTool observe recordTurn subscribe`,
  'libs/api/src/client/index.ts': CLIENT,
  'libs/testing/src/index.ts': `ScriptedStep TestCall TestChat TestGate TestOptions TestTurn testAgent
    Judge JudgedCall JudgedSide JudgedTurn Judgement ModelJudgeOptions modelJudge`,
  'apps/embed/src/index.ts': `AppLogger EndUser FetchOptions RunOptions Threadlog ThreadlogOptions startThreadlog`,
  'apps/embed/src/nest.ts': `
    ThreadlogAsyncOptions ThreadlogContext ThreadlogModule ThreadlogService ThreadlogTransport
    ThreadlogTransportOptions`,
};

const { options } = ts.parseJsonConfigFileContent(
  ts.readConfigFile(join(ROOT, 'tsconfig.json'), ts.sys.readFile).config,
  ts.sys,
  ROOT,
);
const program = ts.createProgram(
  Object.keys(EXPORTS).map((entry) => join(ROOT, entry)),
  { ...options, noLib: true, types: [] },
);

test.each(Object.entries(EXPORTS))('%s exports just these values and types', (entry, names) => {
  const checker = program.getTypeChecker();
  const module = checker.getSymbolAtLocation(program.getSourceFile(join(ROOT, entry)));
  const exported = checker.getExportsOfModule(module).map(({ name }) => name);
  expect(exported.sort()).toEqual(names.trim().split(/\s+/).sort());
});
