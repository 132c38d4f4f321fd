import type { ModuleMetadata } from '@nestjs/common';
import { APP_FILTER, APP_GUARD } from '@nestjs/core';
import { AssignmentsController } from './api/assignments.controller';
import { CallsController } from './api/calls.controller';
import { CasesController } from './api/cases.controller';
import { ConversationsController } from './api/conversations.controller';
import { ErasureController } from './api/erasure.controller';
import { ExecutionsController } from './api/executions.controller';
import { FeedbackController } from './api/feedback.controller';
import { FilesController } from './api/files.controller';
import { ForksController } from './api/forks.controller';
import { GatesController } from './api/gates.controller';
import { Health } from './api/health';
import { HeldController } from './api/held.controller';
import { LogController } from './api/log.controller';
import { MemoriesController } from './api/memories.controller';
import { MissionsController } from './api/missions.controller';
import { OverviewController } from './api/overview.controller';
import { QuestionsController } from './api/questions.controller';
import { RecordingController } from './api/recording.controller';
import { StateController } from './api/state.controller';
import { AuthGuard } from './auth/auth.guard';
import { Authenticator } from './auth/authenticator';
import { RateLimit } from './auth/rate-limit';
import { StoredBytes } from './auth/stored-bytes';
import { Always } from './conversations/always';
import { Assignments } from './conversations/assignments';
import { Chats } from './conversations/chats';
import { Conversations } from './conversations/conversations';
import { Engines } from './conversations/engines';
import { ExactInputs } from './conversations/exact-inputs';
import { Files } from './conversations/files';
import { Forks } from './conversations/forks';
import { GateClosings } from './conversations/gate-closings';
import { GateRefusals } from './conversations/gate-refusals';
import { Gates } from './conversations/gates';
import { Messages } from './conversations/messages';
import { PastEvents } from './conversations/past-events';
import { PausedTurns } from './conversations/paused-turns';
import { Recorder } from './conversations/recorder';
import { Results } from './conversations/results';
import { Tables } from './conversations/tables';
import { ConversationFeeds } from './feeds/conversation-feeds';
import { LogTail } from './feeds/log-tail';
import { OpenStreams } from './feeds/open-streams';
import { UserReplay } from './feeds/user-replay';
import { BodyAdmission } from './http/body-admission';
import { PlainTextErrors } from './http/errors';
import { AgUiController } from './protocols/ag-ui/ag-ui.controller';
import { Suggestions } from './protocols/ag-ui/suggestions';
import { ThreadHistory } from './protocols/ag-ui/thread-history';
import { AgentStepsController } from './protocols/agent-steps/agent-steps.controller';
import { AiSdkController } from './protocols/ai-sdk/ai-sdk.controller';
import { ChatHistory } from './feeds/chat-history';
import { EventsController } from './protocols/events/events.controller';
import { ChatController } from './protocols/v1/chat.controller';
import { ChatFeeds } from './protocols/v1/chat-feeds';
import { HistoryController } from './protocols/v1/history.controller';
import { PageCommands } from './protocols/v1/page-commands';
import { GatewaySettings } from './settings';

export const gatewayModule = (settings: GatewaySettings): ModuleMetadata => ({
  controllers: [
    ChatController,
    HistoryController,
    AgentStepsController,
    AiSdkController,
    AgUiController,
    EventsController,
    ConversationsController,
    AssignmentsController,
    ForksController,
    CallsController,
    FilesController,
    GatesController,
    StateController,
    LogController,
    ExecutionsController,
    OverviewController,
    RecordingController,
    ErasureController,
    MissionsController,
    MemoriesController,
    FeedbackController,
    QuestionsController,
    CasesController,
    HeldController,
  ],
  providers: [
    { provide: GatewaySettings, useValue: settings },
    { provide: APP_GUARD, useExisting: AuthGuard },
    { provide: APP_FILTER, useClass: PlainTextErrors },
    AuthGuard,
    Authenticator,
    BodyAdmission,
    RateLimit,
    StoredBytes,
    Conversations,
    Chats,
    Engines,
    Files,
    Forks,
    Results,
    Gates,
    GateClosings,
    GateRefusals,
    Always,
    Assignments,
    Health,
    Messages,
    PastEvents,
    PausedTurns,
    ExactInputs,
    Recorder,
    Tables,
    ConversationFeeds,
    LogTail,
    OpenStreams,
    UserReplay,
    ChatFeeds,
    PageCommands,
    ChatHistory,
    ThreadHistory,
    Suggestions,
  ],
});
