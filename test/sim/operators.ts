const OPERATOR = { userId: 'operator', admin: true };
const AGENTS = ['default', 'default', 'billing', 'added', 'dropped'];

/** The people who take a conversation over, reply in it, and give it back. */
export class Operators {
  replies = 0;

  constructor(people) {
    this.people = people;
    this.chance = people.chance;
  }

  async interfere(chat) {
    await this.people.pause(1000);
    await this.assign(chat, this.chance.oneIn(3) ? this.chance.pick(AGENTS) : undefined);
  }

  async attend(chat) {
    for (let left = this.chance.between(0, 2); left > 0; left--) await this.reply(chat);
    await this.people.pause(1000);
    await this.assign(chat, this.chance.pick(AGENTS));
  }

  assign(chat, agent) {
    return this.people.command(chat, { type: 'Assign', caller: OPERATOR, agent });
  }

  /** A colleague may have given the conversation back meanwhile. */
  async reply(chat) {
    await this.people.pause(500);
    this.replies++;
    const turn = chat.offer(this.chance.uuid(), { reply: `reply ${this.replies}` });
    const command = { type: 'WriteReply', caller: OPERATOR, messageId: turn.id, content: turn.reply };
    const { refused } = await this.people.command(chat, command, 'not_with_person');
    turn.isAccepted = !refused;
  }
}
