import { addTotals, NO_TOTALS } from '@threadlog/events';
import type { Totals } from '@threadlog/events';
import { isUnassessed, OUTCOMES } from '@threadlog/testing/replay';
import type { FailOn, ReplayVerdict, ReplayedTurn, Verdict } from '@threadlog/testing/replay';
import { Spool } from './spool';

type Counts = Record<ReplayVerdict, number>;

export interface ReplaySummary {
  counts: Counts;
  /** With a judge. */
  verdicts?: Record<Verdict, number>;
  judge_errors?: number;
  /** The turns that fail the check, if there is one. */
  failing?: number;
  /** Here `counts` are of runs. A steady turn is one whose runs all agree. */
  repeat?: { runs: number; agreeing: number; steady_turns: number; counts: Counts };
  /** Chosen turns that have no outcome. */
  not_replayed: number;
  stopped_by: 'interrupt' | 'max_cost' | 'error' | null;
  before: Totals;
  after: Totals;
  /** With the turns that were abandoned. */
  spent_usd: string | null;
}

/** What the replay was asked to do beside comparing. */
export interface Checks {
  failOn?: FailOn;
  isJudged: boolean;
  isRepeated: boolean;
}

/** In the order of a report. Under `--fail-on worse`, the outcome does not say which turns fail. */
const SECTIONS = ['failing', ...OUTCOMES] as const;
export type Section = (typeof SECTIONS)[number];

const noCounts = (): Counts => ({ same: 0, text_changed: 0, calls_changed: 0, failed: 0 });

/** The replayed turns. They wait in a file, so that memory holds only a few numbers for each. */
export class Results {
  readonly judgingModels = new Set<string>();
  failing = 0;
  ratedDown = 0;
  /** Changed turns that pass, though nothing says whether they are better. */
  unassessed = 0;
  private readonly counts = noCounts();
  private readonly judged = { verdicts: { better: 0, same: 0, worse: 0 }, judge_errors: 0 };
  private readonly repeat = { runs: 0, agreeing: 0, steady_turns: 0, counts: noCounts() };
  private before = NO_TOTALS;
  private after = NO_TOTALS;
  private readonly entries: { rank: number; place: number; index: number }[] = [];
  private readonly spool = new Spool<ReplayedTurn>();

  constructor(readonly checks: Checks) {}

  get count(): number {
    return this.entries.length;
  }

  /** Those that have changed or that fail. */
  get notable(): number {
    return this.entries.filter(({ rank }) => SECTIONS[rank] !== 'same').length;
  }

  get totals(): Omit<ReplaySummary, 'not_replayed' | 'stopped_by' | 'spent_usd'> {
    const { counts, judged, failing, repeat, before, after } = this;
    const { failOn, isJudged, isRepeated } = this.checks;
    return {
      counts,
      ...(isJudged && judged),
      ...(failOn && { failing }),
      ...(isRepeated && { repeat }),
      before,
      after,
    };
  }

  has(section: Section): boolean {
    return this.entries.some(({ rank }) => SECTIONS[rank] === section);
  }

  sectionOf({ outcome, problems = [] }: ReplayedTurn): Section {
    const failsUnseen = this.checks.failOn === 'worse' || outcome === 'same';
    return problems.length > 0 && failsUnseen ? 'failing' : outcome;
  }

  add(turn: ReplayedTurn, place: number): void {
    this.entries.push({ rank: SECTIONS.indexOf(this.sectionOf(turn)), place, index: this.spool.add(turn) });
    this.counts[turn.outcome]++;
    this.before = addTotals(this.before, turn.before);
    this.after = addTotals(this.after, turn.after);
    if (turn.problems?.length) this.failing++;
    else if (isUnassessed(turn)) this.unassessed++;
    if (turn.feedback?.score === -1) this.ratedDown++;
    if (turn.verdict) this.judged.verdicts[turn.verdict]++;
    if (turn.judge_error !== undefined) this.judged.judge_errors++;
    if (turn.judged_by_model) this.judgingModels.add(turn.judged_by_model);
    this.addRuns(turn);
  }

  private addRuns({ runs = [], agreeing = 0 }: ReplayedTurn): void {
    const { repeat } = this;
    repeat.runs += runs.length;
    repeat.agreeing += agreeing;
    if (agreeing === runs.length) repeat.steady_turns++;
    for (const { outcome } of runs) repeat.counts[outcome]++;
  }

  /** By section. */
  *turns(limit = Infinity): Generator<ReplayedTurn> {
    this.entries.sort((a, b) => a.rank - b.rank || a.place - b.place);
    for (const { index } of this.entries.slice(0, limit)) yield this.spool.get(index);
  }

  close(): void {
    this.spool.close();
  }
}
