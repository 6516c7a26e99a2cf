// Generated from docs/openapi.json by `make openapi`. Do not edit.

/** A number, or its decimal text where a double would lose a digit. */
export type ExactNumber = number | string;
/** One value, or one for each column by name. */
export type Score = ExactNumber | Record<string, ExactNumber>;
export type SubmittedValue = number | bigint | string;
export type SubmittedScore = SubmittedValue | Record<string, SubmittedValue>;
export type Metadata = Record<string, unknown>;

/** An entry as an archive stores it, followed by the fields that derive from its ranks. */
export interface ArchiveRow {
  rank: number;
  player: string | null;
  name: string | null;
  score: Score;
  achieved_at: string;
  groups?: Record<string, string> | null;
  metadata?: Metadata | null;
  group_ranks?: Record<string, RankInGroup> | null;
  tier?: string | null;
  division?: string | null;
  outcome?: "promote" | "stay" | "demote" | null;
}

export interface ArchivedEntry {
  board: string;
  period: string;
  entry: ArchiveRow;
  edition?: number;
}

export interface Around {
  board: string;
  period: Period;
  total: number;
  entries: Entry[];
  next_cursor: string | null;
  previous_cursor: string | null;
  group?: string | null;
}

/** `outcome` is `unknown` if the action is running or was interrupted, and may have applied. */
export interface AuditEvent {
  id: string;
  at: string;
  actor: string;
  action: string;
  outcome: "applied" | "unknown";
  board: string | null;
  player: string | null;
  reason: string | null;
  before: unknown;
  details: Record<string, unknown>;
}

export interface AuditPage {
  events: AuditEvent[];
  next_cursor: string | null;
}

export interface BackupPage {
  format: number;
  /** Blocks as they are in a backup file, in Base64. */
  frames: string;
  /** Changes when the section changes in any way but by a submission. */
  fingerprint: string;
  next_cursor: string | null;
  /** The content, if the section is an archive. */
  download_url: string | null;
}

/** An erasure clears `player` and `reason`. Format 1 stored none of these fields. */
export interface Ban {
  player: string | null;
  reason: string | null;
  actor: string | null;
  at: string | null;
}

export interface BanList {
  bans: Ban[];
  next_cursor: string | null;
}

/** A board that rejected the template's definition, and keeps its earlier one. */
export interface BoardConflict {
  board: string;
  detail: string;
}

/** `id` is accepted too, so that the response of GET can be edited and sent with PUT. */
export interface BoardDefinition {
  title?: string | null;
  /** Compared in order. By default one, `score`: integers, highest first. */
  columns?: Column[];
  /** How a submission combines with the player's entry. */
  operator?: "best" | "latest" | "sum";
  /** How equal scores are numbered: 1 2 3 4, 1 2 2 4 or 1 2 2 3. */
  ties?: "first" | "shared" | "dense";
  /** A submission updates all. Reads default to the first. By default `daily`. */
  periods?: ("hourly" | "daily" | "weekly" | "monthly" | "yearly" | "all-time" | "season")[];
  /** An IANA time zone. */
  timezone?: string;
  /** The local time at which a day begins. */
  reset_at?: string;
  week_starts?: "monday" | "tuesday" | "wednesday" | "thursday" | "friday" | "saturday" | "sunday";
  /** How long after its end a period accepts late scores. */
  grace_minutes?: number;
  /** How long after that it stays open to moderation, before it is sealed. */
  review_minutes?: number;
  /** How many finished calendar periods of each kind stay readable. */
  keep?: number;
  /** The ways to group players, by name. */
  groups?: Record<string, Grouping>;
  /** They may not overlap, and require `season` in `periods`. */
  seasons?: Season[];
  tiers?: Tiers | null;
  movement?: boolean;
  /** How many of each player's submissions are kept, so that they can be voided. */
  history?: number;
  /** The limit for each player in each period of the first kind. */
  max_submissions?: number | null;
  watch_top?: number;
  name_search?: boolean;
  /** Whether anyone may see the board's page. */
  public?: boolean;
  /** Whether the page's `viewer` also accepts a player id, from anyone. */
  public_ids?: boolean;
  /** What a player's token may do. */
  player_access?: "none" | "read" | "write";
  partitions?: number;
  /** 1 to 64 of a-z, 0-9, _ and -, starting with a letter or a digit */
  id?: string | null;
  /** The ETag header. */
  etag: string;
}

export interface BoardStatus {
  board: string;
  state: "ready" | "waiting" | "rebuilding";
  pending: ("periods" | "groups" | "ties" | "name_search")[];
  ties: "first" | "shared" | "dense";
  percent_done: number | null;
}

export interface Boards {
  boards: BoardDefinition[];
  next_cursor: string | null;
}

export interface Column {
  /** 1 to 64 of A-Z, a-z, 0-9, _ and -, starting with a letter or _ */
  name?: string;
  order?: "desc" | "asc";
  decimals?: number;
  /** The minimum value of one submission. */
  min?: ExactNumber | string | null;
  /** The maximum value of one submission. */
  max?: ExactNumber | string | null;
  /** The heading in HTML. By default derived from `name`. */
  label?: string | null;
  /** 1 to 16 characters, such as km, % or $, that do not start like a number */
  unit?: string | null;
  /** A `duration` is in seconds, and is shown and accepted as [h:]m:ss[.fff]. */
  format?: "number" | "duration";
  /** On a `sum` board, keeps the best or the latest value instead of the sum. */
  operator?: "best" | "latest" | null;
}

/** A column without its bounds, which would tell a cheater the best accepted score. */
export interface ColumnDisplay {
  name: string;
  order: "desc" | "asc";
  decimals: number;
  label: string | null;
  unit: string | null;
  format: "number" | "duration";
}

export interface ColumnList {
  columns: ColumnDisplay[];
}

export interface CorrectionResult {
  board: string;
  period: Period;
  player: string;
  /** The first edition without the player. */
  edition: number;
  /** `pending` until maintenance has written the edition of a large period. */
  state: "pending" | "applied";
  /** True when the player was disqualified before. */
  duplicate?: boolean;
}

export interface DeliveryPage {
  deliveries: DeliveryStatus[];
  next_cursor: string | null;
}

/** `id` is the webhook-id header. `status` and `error` are those of the last attempt. */
export interface DeliveryStatus {
  id: string;
  type: string;
  timestamp: string;
  data: Record<string, unknown>;
  state: "pending" | "delivered" | "failed";
  attempts: number;
  last_attempt_at: string | null;
  next_attempt_at: string | null;
  status: number | null;
  error: string | null;
}

export interface Distribution {
  board: string;
  period: Period;
  total: number;
  buckets: ScoreBucket[];
  percentiles: Record<string, ExactNumber | null>;
  group?: string | null;
}

/** `promote` and `demote` are the sizes of the zones in a full league. */
export interface Division {
  /** 1 to 64 of a-z, 0-9, _ and -, starting with a letter or a digit */
  id: string;
  promote?: number;
  demote?: number;
}

export interface Edition {
  edition: number;
  corrected_at: string | null;
  /** The zero-based index of the removed row in the previous edition. */
  removed_index: number | null;
  total: number;
  sha256: string;
  download_url: string;
  groups_sha256?: string | null;
  groups_download_url?: string | null;
}

export interface EditionPage {
  editions: Edition[];
  /** The number of corrections that have no edition yet. */
  pending: number;
  next_cursor: string | null;
}

/** A player's row. `player` is null where an erased player keeps a rank in a sealed period. */
export interface Entry {
  rank: number;
  player: string | null;
  name: string | null;
  score: Score;
  achieved_at: string;
  groups?: Record<string, string> | null;
  metadata?: Metadata | null;
  /** The rank among the listed players, if the request listed any. */
  rank_in_list?: number | null;
  division?: string | null;
  outcome?: "promote" | "stay" | "demote" | null;
  rank_change?: number | null;
  /** Only on a board with tiers. Null if no level includes the entry. */
  tier?: string | null;
}

/** A missing entry is null. A banned player's entry has rank 0. */
export interface EntryChange {
  period: string;
  changed: boolean;
  before: Entry | null;
  entry: Entry | null;
}

export interface Erasing {
  detail: string;
}

export interface ExportPage {
  ties: "first" | "shared" | "dense";
  rows: ExportRow[];
  next_cursor: string | null;
}

export interface ExportRow {
  /** Identifies the row. A scan may repeat an id, and then the last row is the newest. */
  id: string;
  /** Rank order is the byte order of `score_key`, `time_key` and `id`. */
  score_key: string;
  time_key: string;
  /** Its `rank` is 0. Entries with equal `score_key` are tied. */
  entry: Entry;
}

export interface GroupAround {
  board: string;
  period: Period;
  total: number;
  entries: GroupEntry[];
  next_cursor: string | null;
  previous_cursor: string | null;
  group?: string | null;
}

export interface GroupEntry {
  rank: number;
  group: string;
  score: Score;
  members: number;
  rank_change?: number | null;
}

export interface GroupRank {
  board: string;
  period: Period;
  total: number;
  entry: GroupEntry | null;
  /** Rounded up to a hundredth. Null, like `entry`, without a score. */
  top_percent: number | null;
  group?: string | null;
  rank?: number | null;
}

export interface GroupTop {
  board: string;
  period: Period;
  total: number;
  entries: GroupEntry[];
  next_cursor: string | null;
  previous_cursor: string | null;
  group?: string | null;
  matched?: number | null;
}

/** One way to group players. `total` ranks the groups; `size` makes them leagues. */
export interface Grouping {
  total?: "sum" | "mean" | null;
  size?: number | null;
  divisions?: Division[] | null;
  demote_idle?: boolean;
}

export interface Health {
  status: string;
}

export interface History {
  board: string;
  player: string;
  submissions: PastSubmission[];
  next_cursor: string | null;
}

export interface Holdings {
  board: string;
  banned: boolean;
  groups: Record<string, string>;
  entries: PeriodEntry[];
  submissions?: PastSubmission[];
  division?: string | null;
}

/** `rows` excludes the `skipped` rows, and includes the `merged` and the `rounded` ones. */
export interface Import {
  id: string;
  board: string;
  period: string;
  mode: "merge" | "replace";
  as_of: string;
  state: "waiting" | "running" | "done" | "failed";
  rows: number;
  merged: number;
  rounded: number;
  skipped: number;
  skipped_by_reason: Record<string, number>;
  errors: LineError[];
  upload_url?: string | null;
}

export interface LeagueRank {
  rank: number;
  previous_rank: number | null;
  total: number;
}

/** `line` is null for an error that concerns the whole file. */
export interface LineError {
  line: number | null;
  detail: string;
}

export interface Member {
  board: string;
  player: string;
  groups: Record<string, string>;
  division?: string | null;
}

export interface NameSearchResponse {
  board: string;
  period: Period;
  total: number;
  entries: Entry[];
  next_cursor: string | null;
}

export interface PastSubmission {
  sequence: number;
  id: string | null;
  score: Score;
  achieved_at: string;
  received_at: string;
  metadata: Metadata | null;
  periods: string[];
  voided: boolean;
}

/** From `starts_at` inclusive to `ends_at` exclusive. Both are null for all-time. */
export interface Period {
  id: string;
  kind: "hourly" | "daily" | "weekly" | "monthly" | "yearly" | "all-time" | "season";
  starts_at: string | null;
  ends_at: string | null;
}

/** A banned player's entry is not ranked, and has rank 0. */
export interface PeriodEntry {
  period: string;
  entry: Entry;
}

export interface PeriodStatus {
  id: string;
  kind: "hourly" | "daily" | "weekly" | "monthly" | "yearly" | "all-time" | "season";
  starts_at: string | null;
  ends_at: string | null;
  state: "open" | "closed" | "archived";
  total: number;
  sha256: string | null;
  /** The archive, as gzipped JSON Lines. Valid for up to an hour. */
  download_url: string | null;
  /** Redis lost data while the period was unsealed, so it must be finalized. */
  incomplete?: boolean;
  /** The current edition of the archive. Each correction adds one. */
  edition?: number;
  groups_sha256?: string | null;
  /** The rankings of groups, if the board has group totals. */
  groups_download_url?: string | null;
}

export interface Periods {
  periods: PeriodStatus[];
  next_cursor: string | null;
}

/** `board` is null for a game-wide ban. */
export interface PlayerBan {
  player: string | null;
  reason: string | null;
  actor: string | null;
  at: string | null;
  board: string | null;
}

export interface PlayerData {
  player: string;
  erased_at: string | null;
  boards: Holdings[];
  archives: ArchivedEntry[];
  bans: PlayerBan[];
  next_cursor: string | null;
}

/** With a `next_cursor`, the removal is unfinished, and `removed` counts only this request. */
export interface RangeRemovalResult {
  board: string;
  period: string;
  removed: number;
  dry_run: boolean;
  next_cursor: string | null;
}

export interface Rank {
  board: string;
  period: Period;
  total: number;
  entry: Entry | null;
  /** Rounded up to a hundredth. Null, like `entry`, without a score. */
  top_percent: number | null;
  group?: string | null;
  rank?: number | null;
}

export interface RankInGroup {
  rank: number;
  total: number;
}

export interface RankedFriends {
  board: string;
  period: Period;
  total: number;
  entries: Entry[];
  unranked: string[];
}

/** `archive` is the id of the archive of the `total` removed entries, or null if none. */
export interface Reset {
  board: string;
  period: Period;
  total: number;
  archive: string | null;
  duplicate?: boolean;
}

export interface RestoreStatus {
  state: "not_started" | "running" | "finished";
  /** The number of blocks loaded. */
  position: number;
  /** Takes the content of the next block, if that is a large archive. */
  upload_url: string | null;
}

/** Both bounds are inclusive. */
export interface ScoreBucket {
  min_score: ExactNumber;
  max_score: ExactNumber;
  count: number;
}

export interface Season {
  /** 1 to 64 of a-z, 0-9, _ and -, starting with a letter or a digit */
  id: string;
  starts_at: string;
  ends_at: string;
}

export interface SetScoreResult {
  period: string;
  changed: boolean;
  before: Entry | null;
  entry: Entry | null;
  board: string;
  player: string;
}

export interface Standing {
  period: Period;
  /** Whether the entry's score changed. */
  changed: boolean;
  previous_rank: number | null;
  total: number;
  entry: Entry | null;
  /** True when the period is past its grace, and was not updated. */
  closed?: boolean;
  group_ranks?: Record<string, LeagueRank> | null;
}

export interface Submitted {
  board: string;
  player: string;
  standings: Standing[];
  /** True when this `id` was applied before. */
  duplicate?: boolean;
}

export interface TemplatePage {
  templates: TemplateResource[];
  next_cursor: string | null;
}

/** `pending` is true while the last update has not reached every board. */
export interface TemplateProgress {
  boards: number;
  pending: boolean;
  conflicts: BoardConflict[];
}

/** `id` is accepted and `status` is ignored, so that a response can be sent with PUT. */
export interface TemplateResource {
  title?: string | null;
  columns?: Column[];
  operator?: "best" | "latest" | "sum";
  ties?: "first" | "shared" | "dense";
  periods?: ("hourly" | "daily" | "weekly" | "monthly" | "yearly" | "all-time" | "season")[];
  timezone?: string;
  /** a time of day from 00:00 to 23:59 */
  reset_at?: string;
  week_starts?: "monday" | "tuesday" | "wednesday" | "thursday" | "friday" | "saturday" | "sunday";
  grace_minutes?: number;
  review_minutes?: number;
  keep?: number;
  groups?: Record<string, Grouping>;
  seasons?: Season[];
  tiers?: Tiers | null;
  movement?: boolean;
  history?: number;
  max_submissions?: number | null;
  watch_top?: number;
  name_search?: boolean;
  public?: boolean;
  public_ids?: boolean;
  player_access?: "none" | "read" | "write";
  partitions?: number;
  max_boards?: number;
  /** 1 to 64 of a-z, 0-9, _ and -, starting with a letter or a digit */
  id?: string | null;
  status?: TemplateProgress | null;
  /** The ETag header. */
  etag: string;
}

export interface TierLevel {
  /** 1 to 64 of a-z, 0-9, _ and -, starting with a letter or a digit */
  id: string;
  cutoff?: ExactNumber | string | null;
}

/** Levels from best to worst. Cutoffs are inclusive; a last level without one takes the rest. */
export interface Tiers {
  by: "rank" | "percent" | "score";
  /** 1 to 64 of A-Z, a-z, 0-9, _ and -, starting with a letter or _ */
  within?: string | null;
  levels: TierLevel[];
}

export interface Top {
  board: string;
  period: Period;
  total: number;
  entries: Entry[];
  next_cursor: string | null;
  previous_cursor: string | null;
  group?: string | null;
  matched?: number | null;
}

export interface ViewerToken {
  /** Opaque, and valid until the board is deleted. */
  viewer: string;
  /** The public page with this viewer. */
  url: string;
}

/** `changes` has the submission's unsealed periods. It stays in the `sealed_periods`. */
export interface VoidResult {
  board: string;
  player: string;
  sequence: number;
  changes: EntryChange[];
  sealed_periods: string[];
}

export interface WebhookPage {
  webhooks: WebhookStatus[];
  next_cursor: string | null;
}

/** `secret` is present only when it is new. `dropped` counts the events lost to overflow. */
export interface WebhookStatus {
  id: string;
  url: string;
  events: ("period.closed" | "period.corrected" | "import.finished" | "player.overtaken")[];
  boards: string[] | null;
  created_at: string;
  pending: number;
  delivered: number;
  failed: number;
  dropped: number;
  last_dropped_at: string | null;
  secret?: string | null;
}

export interface BatchInput {
  scores: readonly SubmissionInput[];
}

/** A board that rejected the template's definition, and keeps its earlier one. */
export interface BoardConflictInput {
  board: string;
  detail: string;
}

/** `id` is accepted too, so that the response of GET can be edited and sent with PUT. */
export interface BoardDefinitionInput {
  title?: string | null;
  /** Compared in order. By default one, `score`: integers, highest first. */
  columns?: readonly ColumnInput[];
  /** How a submission combines with the player's entry. */
  operator?: "best" | "latest" | "sum";
  /** How equal scores are numbered: 1 2 3 4, 1 2 2 4 or 1 2 2 3. */
  ties?: "first" | "shared" | "dense";
  /** A submission updates all. Reads default to the first. By default `daily`. */
  periods?: readonly (
    | "hourly"
    | "daily"
    | "weekly"
    | "monthly"
    | "yearly"
    | "all-time"
    | "season"
  )[];
  /** An IANA time zone. */
  timezone?: string;
  /** The local time at which a day begins. */
  reset_at?: string;
  week_starts?: "monday" | "tuesday" | "wednesday" | "thursday" | "friday" | "saturday" | "sunday";
  /** How long after its end a period accepts late scores. */
  grace_minutes?: number;
  /** How long after that it stays open to moderation, before it is sealed. */
  review_minutes?: number;
  /** How many finished calendar periods of each kind stay readable. */
  keep?: number;
  /** The ways to group players, by name. */
  groups?: Record<string, GroupingInput>;
  /** They may not overlap, and require `season` in `periods`. */
  seasons?: readonly SeasonInput[];
  tiers?: TiersInput | null;
  movement?: boolean;
  /** How many of each player's submissions are kept, so that they can be voided. */
  history?: number;
  /** The limit for each player in each period of the first kind. */
  max_submissions?: number | null;
  watch_top?: number;
  name_search?: boolean;
  /** Whether anyone may see the board's page. */
  public?: boolean;
  /** Whether the page's `viewer` also accepts a player id, from anyone. */
  public_ids?: boolean;
  /** What a player's token may do. */
  player_access?: "none" | "read" | "write";
  partitions?: number;
  /** 1 to 64 of a-z, 0-9, _ and -, starting with a letter or a digit */
  id?: string | null;
}

/** RFC 7396. Null restores a default, and an array is replaced whole. */
export interface BoardDefinitionPatchInput {
  title?: string | null;
  /** Compared in order. By default one, `score`: integers, highest first. */
  columns?: readonly ColumnInput[] | null;
  operator?: "best" | "latest" | "sum" | null;
  ties?: "first" | "shared" | "dense" | null;
  /** A submission updates all. Reads default to the first. By default `daily`. */
  periods?:
    | readonly ("hourly" | "daily" | "weekly" | "monthly" | "yearly" | "all-time" | "season")[]
    | null;
  /** An IANA time zone. */
  timezone?: string | null;
  /** The local time at which a day begins. */
  reset_at?: string | null;
  week_starts?:
    | "monday"
    | "tuesday"
    | "wednesday"
    | "thursday"
    | "friday"
    | "saturday"
    | "sunday"
    | null;
  /** How long after its end a period accepts late scores. */
  grace_minutes?: number | null;
  /** How long after that it stays open to moderation, before it is sealed. */
  review_minutes?: number | null;
  /** How many finished calendar periods of each kind stay readable. */
  keep?: number | null;
  /** The ways to group players, by name. */
  groups?: Record<string, GroupingInput | null> | null;
  /** They may not overlap, and require `season` in `periods`. */
  seasons?: readonly SeasonInput[] | null;
  tiers?: TiersInput | null;
  movement?: boolean | null;
  /** How many of each player's submissions are kept, so that they can be voided. */
  history?: number | null;
  /** The limit for each player in each period of the first kind. */
  max_submissions?: number | null;
  watch_top?: number | null;
  name_search?: boolean | null;
  /** Whether anyone may see the board's page. */
  public?: boolean | null;
  /** Whether the page's `viewer` also accepts a player id, from anyone. */
  public_ids?: boolean | null;
  player_access?: "none" | "read" | "write" | null;
  partitions?: number | null;
  /** 1 to 64 of a-z, 0-9, _ and -, starting with a letter or a digit */
  id?: string | null;
}

export interface BoardRanksRequestInput {
  /** Required with a key. By default the token's player. */
  player?: string | number | null;
  boards: readonly string[];
  /** A kind or an id. By default the current period of each board's first kind. */
  period?: string | null;
  /** Periods to go back */
  ago?: number;
}

export interface BoardSubmissionInput {
  player?: string | number | null;
  score: SubmittedScore;
  name?: string | null;
  metadata?: Metadata | null;
  groups?: Record<string, string | number | null> | null;
  achieved_at?: Date | string | null;
  id?: string | number | null;
  /** The other fields are those of a Submission. */
  board: string;
}

export interface ColumnInput {
  /** 1 to 64 of A-Z, a-z, 0-9, _ and -, starting with a letter or _ */
  name?: string;
  order?: "desc" | "asc";
  decimals?: number;
  /** The minimum value of one submission. */
  min?: SubmittedValue | string | null;
  /** The maximum value of one submission. */
  max?: SubmittedValue | string | null;
  /** The heading in HTML. By default derived from `name`. */
  label?: string | null;
  /** 1 to 16 characters, such as km, % or $, that do not start like a number */
  unit?: string | null;
  /** A `duration` is in seconds, and is shown and accepted as [h:]m:ss[.fff]. */
  format?: "number" | "duration";
  /** On a `sum` board, keeps the best or the latest value instead of the sum. */
  operator?: "best" | "latest" | null;
}

export interface CorrectionRequestInput {
  player: string | number;
  /** The reason, for the audit log */
  reason: string;
}

/** `promote` and `demote` are the sizes of the zones in a full league. */
export interface DivisionInput {
  /** 1 to 64 of a-z, 0-9, _ and -, starting with a letter or a digit */
  id: string;
  promote?: number;
  demote?: number;
}

export interface FriendsInput {
  players: readonly (string | number)[];
}

export interface GroupChangeInput {
  groups?: Record<string, string | number | null>;
  /** 1 to 64 of a-z, 0-9, _ and -, starting with a letter or a digit */
  division?: string | null;
}

/** One way to group players. `total` ranks the groups; `size` makes them leagues. */
export interface GroupingInput {
  total?: "sum" | "mean" | null;
  size?: number | null;
  divisions?: readonly DivisionInput[] | null;
  demote_idle?: boolean;
}

export interface ImportOptionsInput {
  /** A kind or an id. By default the current period of the board's first kind. */
  period?: string | null;
  /** By default `merge`. Required on a `sum` board. */
  mode?: "merge" | "replace" | null;
  /** What a `replace` on a `sum` board does with concurrent submissions. */
  live_scores?: "replay" | "discard" | null;
  format?: "csv" | "jsonl" | "json" | "xlsx" | null;
  /** From a field to its heading in the file. */
  map?: Record<string, string>;
  encoding?: string;
  date_order?: "dmy" | "mdy" | null;
  decimal_mark?: "." | "," | null;
  time_notation?: "m:ss" | "h:mm" | null;
  timezone?: string | null;
  score_aliases?: Record<string, SubmittedValue | string | null>;
  header?: boolean;
  out_of_period?: "fail" | "skip" | "keep";
  allow_shrink?: boolean;
  announce?: boolean;
}

export interface MultiBoardBatchRequestInput {
  scores: readonly BoardSubmissionInput[];
}

export interface RenameInput {
  name: string;
}

export interface RestoreRequestInput {
  /** the checksum of a backup file, in hex */
  backup: string;
  /** Every kind of block in the file, so that an unknown one fails before any write. */
  kinds?: readonly string[];
  /** The index of the first block. Unless it is the next one, nothing is loaded. */
  position?: number;
  /** Blocks as they are in a backup file, in Base64. Omit them to get the progress. */
  frames?: string;
  /** If false, every unsealed period is marked incomplete */
  complete?: boolean;
}

export interface SeasonInput {
  /** 1 to 64 of a-z, 0-9, _ and -, starting with a letter or a digit */
  id: string;
  starts_at: Date | string;
  ends_at: Date | string;
}

export interface SetScoreRequestInput {
  score: SubmittedScore;
  achieved_at?: Date | string | null;
  /** The reason, for the audit log */
  reason?: string | null;
}

export interface SubmissionInput {
  /** Required with a key. A player's token may name only itself. */
  player?: string | number | null;
  score: SubmittedScore;
  /** If omitted or empty, the entry keeps its name. */
  name?: string | null;
  metadata?: Metadata | null;
  /** The player's group in each grouping. Null leaves a group. */
  groups?: Record<string, string | number | null> | null;
  /** Selects the periods and breaks ties. By default now. */
  achieved_at?: Date | string | null;
  /** An idempotency key, valid for 24 hours, scoped to the board and the player. */
  id?: string | number | null;
}

/** `pending` is true while the last update has not reached every board. */
export interface TemplateProgressInput {
  boards: number;
  pending: boolean;
  conflicts: readonly BoardConflictInput[];
}

/** `id` is accepted and `status` is ignored, so that a response can be sent with PUT. */
export interface TemplateResourceInput {
  title?: string | null;
  columns?: readonly ColumnInput[];
  operator?: "best" | "latest" | "sum";
  ties?: "first" | "shared" | "dense";
  periods?: readonly (
    | "hourly"
    | "daily"
    | "weekly"
    | "monthly"
    | "yearly"
    | "all-time"
    | "season"
  )[];
  timezone?: string;
  /** a time of day from 00:00 to 23:59 */
  reset_at?: string;
  week_starts?: "monday" | "tuesday" | "wednesday" | "thursday" | "friday" | "saturday" | "sunday";
  grace_minutes?: number;
  review_minutes?: number;
  keep?: number;
  groups?: Record<string, GroupingInput>;
  seasons?: readonly SeasonInput[];
  tiers?: TiersInput | null;
  movement?: boolean;
  history?: number;
  max_submissions?: number | null;
  watch_top?: number;
  name_search?: boolean;
  public?: boolean;
  public_ids?: boolean;
  player_access?: "none" | "read" | "write";
  partitions?: number;
  max_boards?: number;
  /** 1 to 64 of a-z, 0-9, _ and -, starting with a letter or a digit */
  id?: string | null;
  status?: TemplateProgressInput | null;
}

/** RFC 7396. Null restores a default, and an array is replaced whole. */
export interface TemplateResourcePatchInput {
  title?: string | null;
  columns?: readonly ColumnInput[] | null;
  operator?: "best" | "latest" | "sum" | null;
  ties?: "first" | "shared" | "dense" | null;
  periods?:
    | readonly ("hourly" | "daily" | "weekly" | "monthly" | "yearly" | "all-time" | "season")[]
    | null;
  timezone?: string | null;
  /** a time of day from 00:00 to 23:59 */
  reset_at?: string | null;
  week_starts?:
    | "monday"
    | "tuesday"
    | "wednesday"
    | "thursday"
    | "friday"
    | "saturday"
    | "sunday"
    | null;
  grace_minutes?: number | null;
  review_minutes?: number | null;
  keep?: number | null;
  groups?: Record<string, GroupingInput | null> | null;
  seasons?: readonly SeasonInput[] | null;
  tiers?: TiersInput | null;
  movement?: boolean | null;
  history?: number | null;
  max_submissions?: number | null;
  watch_top?: number | null;
  name_search?: boolean | null;
  public?: boolean | null;
  public_ids?: boolean | null;
  player_access?: "none" | "read" | "write" | null;
  partitions?: number | null;
  max_boards?: number | null;
  /** 1 to 64 of a-z, 0-9, _ and -, starting with a letter or a digit */
  id?: string | null;
  status?: TemplateProgressInput | null;
}

export interface TierLevelInput {
  /** 1 to 64 of a-z, 0-9, _ and -, starting with a letter or a digit */
  id: string;
  cutoff?: SubmittedValue | string | null;
}

/** Levels from best to worst. Cutoffs are inclusive; a last level without one takes the rest. */
export interface TiersInput {
  by: "rank" | "percent" | "score";
  /** 1 to 64 of A-Z, a-z, 0-9, _ and -, starting with a letter or _ */
  within?: string | null;
  levels: readonly TierLevelInput[];
}

export interface ViewerTokenRequestInput {
  /** Required with a key. A player's token may name only itself. */
  player?: string | number | null;
}

/** Without `boards`, it covers every board. `rotate_secret` replaces the signing secret. */
export interface WebhookRequestInput {
  url: string;
  events: readonly (
    | "period.closed"
    | "period.corrected"
    | "import.finished"
    | "player.overtaken"
  )[];
  boards?: readonly string[] | null;
  rotate_secret?: boolean;
}

export interface DeleteBoardQuery {
  /** The board's id, repeated */
  confirm: string;
}

export interface ListBoardsQuery {
  /** Boards to return */
  limit?: number | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
}

export interface ListTemplatesQuery {
  /** Templates to return */
  limit?: number | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
}

export interface RemovePlayerQuery {
  /** Required without a score range */
  player: string;
  /** A kind (its current period) or an id */
  period?: string | null;
  /** The reason, for the audit log */
  reason?: string | null;
}

export interface RemoveScoreRangeQuery {
  /** A kind (its current period) or an id */
  period?: string | null;
  /** An inclusive bound on the first column */
  min_score?: SubmittedValue | null;
  /** An inclusive bound on the first column */
  max_score?: SubmittedValue | null;
  /** Only count the entries of the range */
  dry_run?: boolean | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
  /** The reason, for the audit log */
  reason?: string | null;
}

export interface SetScoreQuery {
  /** 1 to 128 UTF-8 bytes without control characters */
  player: string;
  /** A kind (its current period) or an id */
  period?: string | null;
}

export interface SetGroupsQuery {
  /** 1 to 128 UTF-8 bytes without control characters */
  player: string;
}

export interface GetDistributionQuery {
  /** A kind (its current period) or an id */
  period?: string | null;
  /** Periods to go back */
  ago?: number | null;
  /** A player's id; by default the token's */
  player?: string | null;
  /** team:red, or team for the player's own */
  group?: string | null;
  /** Rank the groups of this grouping */
  by?: string | null;
  /** Buckets to return, at most */
  buckets?: number | null;
}

export interface SearchNamesQuery {
  /** A kind (its current period) or an id */
  period?: string | null;
  /** Periods to go back */
  ago?: number | null;
  /** The start of a name */
  name: string;
  /** Rows to return */
  limit?: number | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
}

export interface GetTopQuery {
  /** A kind (its current period) or an id */
  period?: string | null;
  /** Periods to go back */
  ago?: number | null;
  /** A player's id; by default the token's */
  player?: string | null;
  /** team:red, or team for the player's own */
  group?: string | null;
  /** Rows to return */
  limit?: number | null;
  /** Rows to skip */
  offset?: number | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
  /** An inclusive bound on the first column */
  min_score?: SubmittedValue | null;
  /** An inclusive bound on the first column */
  max_score?: SubmittedValue | null;
  /** List the worst row first */
  reverse?: boolean | null;
}

export interface GetGroupTopQuery {
  by: string;
  /** A kind (its current period) or an id */
  period?: string | null;
  /** Periods to go back */
  ago?: number | null;
  /** A player's id; by default the token's */
  player?: string | null;
  /** team:red, or team for the player's own */
  group?: string | null;
  /** Rows to return */
  limit?: number | null;
  /** Rows to skip */
  offset?: number | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
  /** An inclusive bound on the first column */
  min_score?: SubmittedValue | null;
  /** An inclusive bound on the first column */
  max_score?: SubmittedValue | null;
  /** List the worst row first */
  reverse?: boolean | null;
}

export interface GetRankQuery {
  /** A kind (its current period) or an id */
  period?: string | null;
  /** Periods to go back */
  ago?: number | null;
  /** A player's id; by default the token's */
  player?: string | null;
  /** team:red, or team for the player's own */
  group?: string | null;
  /** Rank this score; commas separate columns */
  score?: SubmittedValue | null;
}

export interface GetGroupRankQuery {
  by: string;
  /** A kind (its current period) or an id */
  period?: string | null;
  /** Periods to go back */
  ago?: number | null;
  /** A player's id; by default the token's */
  player?: string | null;
  /** team:red, or team for the player's own */
  group?: string | null;
}

export interface RankFriendsQuery {
  /** A kind (its current period) or an id */
  period?: string | null;
  /** Periods to go back */
  ago?: number | null;
}

export interface GetAroundQuery {
  /** A kind (its current period) or an id */
  period?: string | null;
  /** Periods to go back */
  ago?: number | null;
  /** A player's id; by default the token's */
  player?: string | null;
  /** team:red, or team for the player's own */
  group?: string | null;
  /** Rows on each side */
  radius?: number | null;
}

export interface GetGroupAroundQuery {
  by: string;
  /** A kind (its current period) or an id */
  period?: string | null;
  /** Periods to go back */
  ago?: number | null;
  /** A player's id; by default the token's */
  player?: string | null;
  /** team:red, or team for the player's own */
  group?: string | null;
  /** Rows on each side */
  radius?: number | null;
}

export interface GetTableQuery {
  /** A kind (its current period) or an id */
  period?: string | null;
  /** Periods to go back */
  ago?: number | null;
  /** A player's id; by default the token's */
  player?: string | null;
  /** team:red, or team for the player's own */
  group?: string | null;
  /** Rank the groups of this grouping */
  by?: string | null;
  /** Rows to return */
  limit?: number | null;
  /** Rows to skip */
  offset?: number | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
  /** Rows on each side */
  radius?: number | null;
  /** The player whose row, or group's row, is highlighted */
  viewer?: string | null;
  /** Append the viewer's row if it is not listed */
  include_viewer?: boolean | null;
}

export interface ListPeriodsQuery {
  /** Periods to return */
  limit?: number | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
}

export interface ResetPeriodQuery {
  /** A kind (its current period) or an id */
  period?: string | null;
}

export interface ListEditionsQuery {
  /** Editions to return */
  limit?: number | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
}

export interface ExportPeriodQuery {
  /** A kind (its current period) or an id */
  period?: string | null;
  /** Periods to go back */
  ago?: number | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
}

export interface BanPlayerQuery {
  /** 1 to 128 UTF-8 bytes without control characters */
  player: string;
  /** The reason, for the audit log */
  reason?: string | null;
}

export interface UnbanPlayerQuery {
  /** 1 to 128 UTF-8 bytes without control characters */
  player: string;
  /** The reason, for the audit log */
  reason?: string | null;
}

export interface ListBoardBansQuery {
  /** Bans to return */
  limit?: number | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
}

export interface BanFromGameQuery {
  /** 1 to 128 UTF-8 bytes without control characters */
  player: string;
  /** The reason, for the audit log */
  reason?: string | null;
}

export interface UnbanFromGameQuery {
  /** 1 to 128 UTF-8 bytes without control characters */
  player: string;
  /** The reason, for the audit log */
  reason?: string | null;
}

export interface ListGameBansQuery {
  /** Bans to return */
  limit?: number | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
}

export interface ListHistoryQuery {
  /** 1 to 128 UTF-8 bytes without control characters */
  player: string;
  /** Submissions to return */
  limit?: number | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
}

export interface VoidSubmissionQuery {
  /** 1 to 128 UTF-8 bytes without control characters */
  player: string;
  /** The reason, for the audit log */
  reason?: string | null;
}

export interface FindPlayerQuery {
  /** 1 to 128 UTF-8 bytes without control characters */
  player: string;
  /** 1 to 64 of a-z, 0-9, _ and -, starting with a letter or a digit */
  board?: string | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
}

export interface RenamePlayerQuery {
  /** 1 to 128 UTF-8 bytes without control characters */
  player: string;
  /** The reason, for the audit log */
  reason?: string | null;
}

export interface ErasePlayerQuery {
  /** 1 to 128 UTF-8 bytes without control characters */
  player: string;
  /** The reason, for the audit log */
  reason?: string | null;
}

export interface ListAuditEventsQuery {
  /** 1 to 128 UTF-8 bytes without control characters */
  player?: string | null;
  /** 1 to 64 of a-z, 0-9, _ and -, starting with a letter or a digit */
  board?: string | null;
  /** Events to return */
  limit?: number | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
}

export interface ListWebhooksQuery {
  /** Rows to return */
  limit?: number | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
}

export interface ListDeliveriesQuery {
  /** Rows to return */
  limit?: number | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
}

export interface ReadBackupQuery {
  /** index, game, or a section that an earlier page has listed */
  section?: string | null;
  /** the next_cursor of an earlier response */
  cursor?: string | null;
  /** If false, return only the fingerprint */
  frames?: boolean | null;
}
