import { sleep } from "./backoff.ts";
import { ApiError, ImportFailedError, VerificationError } from "./errors.ts";
import { decodeJson } from "./json.ts";
import { Operations } from "./operations.ts";
import type { CallOptions } from "./transport.ts";
import type { ArchiveRow, GroupEntry, Import, ImportOptionsInput } from "./types.ts";

const IMPORT_TIMEOUT_MS = 3_600_000;
const DOWNLOAD_TIMEOUT_MS = 600_000;
const MAX_POLL_DELAY_MS = 1000;

export interface ArchiveOptions extends CallOptions {
  /** By default, the edition that is in effect. */
  edition?: number;
}

export interface GroupArchiveRow extends Omit<GroupEntry, "rank_change"> {
  grouping: string;
  /** Orders equal totals. */
  achieved_at: string | null;
}

export class Client extends Operations {
  /** Uploads a file and waits until it is imported, by default for an hour at most. */
  async runImport(
    board: string,
    file: Blob | string | Uint8Array<ArrayBuffer>,
    importOptions: ImportOptionsInput = {},
    { signal = AbortSignal.timeout(IMPORT_TIMEOUT_MS) }: CallOptions = {},
  ): Promise<Import> {
    let status = await this.createImport(board, importOptions, { signal });
    await this.transferFile(status.upload_url ?? "", {
      method: "PUT",
      body: new Blob([file]),
      signal,
    });
    for (
      let delayMs = 50;
      status.state !== "done";
      delayMs = Math.min(1.1 * delayMs, MAX_POLL_DELAY_MS)
    ) {
      if (status.state === "failed") throw new ImportFailedError(status);
      await sleep(delayMs, signal);
      status = await this.getImport(board, status.id, { signal });
    }
    return status;
  }

  /** Returns a period's gzipped archive, once its SHA-256 is verified. */
  async downloadArchive(
    board: string,
    periodId: string,
    options: ArchiveOptions & { ofGroups?: boolean } = {},
  ): Promise<Blob> {
    const { signal = AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS), ofGroups } = options;
    for await (const item of this.iterEditions(board, periodId, {}, { signal })) {
      if (item.edition !== (options.edition ?? item.edition)) continue;
      const [url, sha256] = ofGroups
        ? [item.groups_download_url, item.groups_sha256]
        : [item.download_url, item.sha256];
      if (!url) throw new ApiError(404, { detail: `period: ${periodId} has no group totals` });
      const archive = await this.transferFile(url, { signal });
      const digest = await crypto.subtle.digest("SHA-256", await archive.arrayBuffer());
      if (new Uint8Array(digest).toHex() === sha256) return archive;
      throw new VerificationError(
        "the archive does not match its SHA-256; an erasure or a correction may have rewritten it",
      );
    }
    throw new ApiError(404, { detail: `period: ${periodId} has no such archive` });
  }

  /** Yields the rows of a verified archive. */
  async *iterArchive(
    board: string,
    periodId: string,
    options?: ArchiveOptions,
  ): AsyncGenerator<ArchiveRow> {
    yield* iterRows<ArchiveRow>(await this.downloadArchive(board, periodId, options));
  }

  /** Like `iterArchive`, for the period's rankings of groups. */
  async *iterGroupArchive(
    board: string,
    periodId: string,
    options?: ArchiveOptions,
  ): AsyncGenerator<GroupArchiveRow> {
    const archive = await this.downloadArchive(board, periodId, { ...options, ofGroups: true });
    yield* iterRows<GroupArchiveRow>(archive);
  }
}

async function* iterRows<T>(archive: Blob): AsyncGenerator<T> {
  const chunks = archive
    .stream()
    .pipeThrough(new DecompressionStream("gzip"))
    .pipeThrough(new TextDecoderStream());
  let partialLine = "";
  for await (const chunk of chunks) {
    const lines = (partialLine + chunk).split("\n");
    partialLine = lines.pop() ?? "";
    for (const line of lines) yield decodeJson(line);
  }
}
