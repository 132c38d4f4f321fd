import { queryFlag } from './fields';
import { ConversationsQuery } from './requests';

export const MissionsQuery = ConversationsQuery.omit({ q: true }).extend({
  everyone: queryFlag.optional().describe("For an admin: everyone's. `user` and `tenant` imply it."),
});
