// The parts of openapi.yaml that the dashboard reads.

/**
 * @template T
 * @typedef {{items: T[], total: number, next_cursor?: string}} Page
 */

/**
 * @typedef {{name: string, type: string, size: number, used: number, flagged: number, banned: number,
 *   ban_at: number, stores: string[], expire: string, periods: Record<string, string>, expired: number,
 *   evicted: number, evicted_bans: number}} Table
 */

/**
 * An entry also has a field for each counter that its table stores.
 * @typedef {{key: string, gpc0: number, banned: boolean, last_seen: string, expires_at: string | null,
 *   sliding: boolean, source?: string, reason?: string, since?: string, refused?: number}
 *   & Record<string, unknown>} Entry
 */

/**
 * @typedef {{id: string, fetch: string, operator: string, value: number, file_value: number, counter: string,
 *   table?: string, position: string}} Threshold
 * @typedef {{reading: number, clients: number, banned: number}} Share
 */

/**
 * @typedef {{seq: number, time: string, type: string, table?: string, key?: string, client?: string,
 *   count?: number, gpc0?: number, source?: string, reason?: string, actor?: string, since?: string,
 *   expires_at?: string, rule?: string, counter?: string, rate?: number, threshold?: number, method?: string,
 *   host?: string, path?: string, user_agent?: string, setting?: string, old?: string, new?: string,
 *   backend?: string, server?: string, healthy?: boolean, passed?: number, denied?: number, rejected?: number,
 *   failed?: number, banned?: number, open_connections?: number}} ServerEvent
 */

/**
 * A run of refusals is one event, whose `until` is the time of the latest.
 * @typedef {ServerEvent & {until?: string}} FeedEvent
 */

/**
 * @typedef {{source: string, reason: string, table?: string, frontend?: string, since?: string,
 *   expires_at: string | null, sliding?: boolean, refused?: number}} Reason
 * @typedef {{key: string, blocked: boolean, reasons: Reason[], entries: Record<string, Entry>,
 *   history: ServerEvent[], history_error?: string}} Explanation
 */

/**
 * @typedef {{name: string, address: string, state: string, since?: string, error?: string, active: number,
 *   idle: number, responses: number, mean_latency_ms?: number, checked: boolean, weight: number, backup: boolean,
 *   maxconn?: number}} Origin
 * @typedef {{name: string, balance: string, queued: number, max_queued: number, servers: Origin[]}} Backend
 */

/**
 * @typedef {{path: string, healthy: boolean, error?: string, errors: number, unsaved: number, last_write?: string,
 *   dormant: {table: string, count: number}[]}} Storage
 * @typedef {{version: string, started_at: string, listeners: {frontend: string, address: string}[],
 *   totals: Record<string, number>, storage: Storage, warnings: string[]}} Status
 * @typedef {{count: number, durable: boolean}} Outcome
 */

export {};
