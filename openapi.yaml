openapi: 3.0.3
info:
  title: Stickler admin API
  version: "1"
  description: |
    Reads and changes the stick tables that the proxy itself uses. A change governs the very next
    request, and a 2xx answer means that it is on disk.

    A JSON body is read as JSON whatever its content type. Unknown fields and query parameters are
    refused. Durations are strings such as `500ms`, `90s`, `1h30m` and `7d`; times are RFC 3339.
servers:
  - url: http://127.0.0.1:9180
security:
  - bearer: []

paths:
  /healthz:
    get:
      operationId: getHealth
      summary: Whether the process is alive
      security: []
      responses:
        "200": { $ref: "#/components/responses/Healthy" }
  /readyz:
    get:
      operationId: getReadiness
      summary: Whether the proxy is taking connections
      description: Answers 503 once a shutdown has begun. A failing disk does not make it fail.
      security: []
      responses:
        "200": { $ref: "#/components/responses/Healthy" }
        default: { $ref: "#/components/responses/Error" }
  /openapi.yaml:
    get:
      operationId: getSpecification
      summary: This document
      security: []
      responses:
        "200":
          description: The specification
          content:
            application/yaml:
              schema: { type: object, x-go-type: any }

  /api/v1/tables:
    get:
      operationId: listTables
      summary: List the stick tables
      responses:
        "200":
          description: The tables, in the order of the config
          content:
            application/json:
              schema: { $ref: "#/components/schemas/TableList" }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/tables/{table}:
    parameters:
      - $ref: "#/components/parameters/TableName"
    get:
      operationId: getTable
      summary: Describe a table
      responses:
        "200": { $ref: "#/components/responses/OneTable" }
        default: { $ref: "#/components/responses/Error" }
    patch:
      operationId: changeTable
      summary: Change a table's expiry or rate periods
      description: Present entries follow the change. Setting the file's value again removes the override.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/TableChange" }
      responses:
        "200": { $ref: "#/components/responses/OneTable" }
        default: { $ref: "#/components/responses/Error" }

  /api/v1/tables/{table}/entries:
    parameters:
      - $ref: "#/components/parameters/TableName"
    get:
      operationId: listEntries
      summary: List entries
      parameters:
        - $ref: "#/components/parameters/Flagged"
        - $ref: "#/components/parameters/Range"
        - $ref: "#/components/parameters/Keys"
        - name: sort
          in: query
          description: >-
            `key`, `expires_at`, `since`, `last_seen`, `refused` or a stored counter. A leading `-`
            descends, so `-http_req_rate` lists the top talkers.
          schema: { type: string, default: key }
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema: { $ref: "#/components/schemas/EntryList" }
        default: { $ref: "#/components/responses/Error" }
    post:
      operationId: presetEntries
      summary: Preset many entries, all or none
      description: If two items name the same client, the later one counts.
      parameters:
        - $ref: "#/components/parameters/Volatile"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/PresetList" }
      responses:
        "200": { $ref: "#/components/responses/Changed" }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: clearEntries
      summary: Clear many entries
      description: Needs `all=true`, or at least one filter. An entry must match every filter given.
      parameters:
        - name: all
          in: query
          description: Confirms a clear without a filter.
          schema: { type: boolean }
        - $ref: "#/components/parameters/Flagged"
        - $ref: "#/components/parameters/Range"
        - $ref: "#/components/parameters/Keys"
        - $ref: "#/components/parameters/Volatile"
      responses:
        "200": { $ref: "#/components/responses/Changed" }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/tables/{table}/entries/{key}:
    parameters:
      - $ref: "#/components/parameters/TableName"
      - name: key
        in: path
        required: true
        description: An address. Any IPv6 address stands for its /64, which may also be written as such.
        schema: { type: string }
    get:
      operationId: getEntry
      summary: Read an entry
      description: Answers 404 if the client has none. Reading neither counts nor restarts the expiry.
      responses:
        "200": { $ref: "#/components/responses/OneEntry" }
        default: { $ref: "#/components/responses/Error" }
    put:
      operationId: presetEntry
      summary: Preset an entry, to ban or unban a client
      description: Answers 409 if the table stores no gpc0, or if operators' entries already fill it.
      parameters:
        - $ref: "#/components/parameters/Volatile"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Preset" }
      responses:
        "200": { $ref: "#/components/responses/OneEntry" }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: clearEntry
      summary: Clear an entry, with its ban and its rates
      parameters:
        - $ref: "#/components/parameters/Volatile"
      responses:
        "204": { description: "The entry is gone, or there was none" }
        "200":
          description: The entry is gone, but not yet from the disk. Only with `volatile=true`.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Outcome" }
        default: { $ref: "#/components/responses/Error" }

  /api/v1/thresholds:
    get:
      operationId: listThresholds
      summary: List the thresholds
      description: Each comparison of a table counter with a number is one, unless its fetch has a side effect.
      responses:
        "200":
          description: The thresholds
          content:
            application/json:
              schema: { $ref: "#/components/schemas/ThresholdList" }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/thresholds/{id}:
    parameters:
      - name: id
        in: path
        required: true
        schema: { type: string, example: proxy.is_abuse }
    get:
      operationId: getThreshold
      summary: Read a threshold
      responses:
        "200": { $ref: "#/components/responses/OneThreshold" }
        default: { $ref: "#/components/responses/Error" }
    patch:
      operationId: changeThreshold
      summary: Change a threshold
      description: The value outlives restarts for as long as the file keeps the value that it replaced.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ThresholdChange" }
      responses:
        "200": { $ref: "#/components/responses/OneThreshold" }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: resetThreshold
      summary: Go back to the file's value
      responses:
        "200": { $ref: "#/components/responses/OneThreshold" }
        default: { $ref: "#/components/responses/Error" }

  /api/v1/status:
    get:
      operationId: getStatus
      summary: Version, totals and storage health
      responses:
        "200":
          description: The status
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Status" }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/snapshot:
    post:
      operationId: takeSnapshot
      summary: Write everything to disk now, with exact deadlines
      responses:
        "200": { $ref: "#/components/responses/Changed" }
        default: { $ref: "#/components/responses/Error" }
  /api/v1/backup:
    get:
      operationId: getBackup
      summary: Download a consistent copy of the database
      responses:
        "200":
          description: A SQLite file, which works as `stickler.db` in any data directory
          headers:
            Content-Disposition:
              required: true
              schema: { type: string }
          content:
            application/vnd.sqlite3:
              schema: { type: string, format: binary }
        default: { $ref: "#/components/responses/Error" }

components:
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
      description: "`STICKLER_TOKEN`, or else the contents of `admin.token` in the data directory."

  parameters:
    TableName:
      name: table
      in: path
      required: true
      schema: { type: string, example: Abuse }
    Flagged:
      name: flagged
      in: query
      description: Only entries whose gpc0 is above zero or, with `false`, only the others.
      schema: { type: boolean }
    Range:
      name: q
      in: query
      description: Only entries within this address or CIDR range.
      schema: { type: string }
    Keys:
      name: key
      in: query
      description: Only these clients. Repeat it for each.
      schema: { type: array, items: { type: string } }
    Limit:
      name: limit
      in: query
      schema: { type: integer, minimum: 1, maximum: 10000, default: 100 }
    Cursor:
      name: cursor
      in: query
      description: The previous page's `next_cursor`, with the other parameters unchanged.
      schema: { type: string }
    Volatile:
      name: volatile
      in: query
      description: >-
        If the disk fails, apply the change anyway, answer `"durable": false` and write it later.
        Without this the answer is 503 and nothing changes.
      schema: { type: boolean }

  responses:
    Error:
      description: A problem document
      content:
        application/problem+json:
          schema: { $ref: "#/components/schemas/Problem" }
    Healthy:
      description: It is
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Health" }
    OneTable:
      description: The table
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Table" }
    OneEntry:
      description: The entry
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Entry" }
    OneThreshold:
      description: The threshold
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Threshold" }
    Changed:
      description: What was done
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Outcome" }

  schemas:
    Problem:
      description: An error, as in RFC 9457.
      type: object
      required: [title, status, detail]
      properties:
        title: { type: string }
        status: { type: integer }
        detail: { type: string, description: The cause and the fix. }
        field: { type: string, description: "The field or parameter at fault, such as `items[3].ttl`." }
    Health:
      type: object
      required: [status]
      properties:
        status: { type: string, example: ok }
    Outcome:
      type: object
      required: [count, durable]
      properties:
        count: { type: integer, description: "Entries preset, cleared or written." }
        durable: { type: boolean, description: Whether the change is on disk. }

    Table:
      type: object
      required: [name, type, size, used, flagged, banned, ban_at, stores, expire, file_expire, periods, file_periods, expired, evicted, evicted_bans, overflowed]
      properties:
        name: { type: string }
        type: { type: string, example: ip }
        size: { type: integer, description: "Places for unflagged entries, and again for flagged ones." }
        used: { type: integer, description: Entries of both kinds. }
        flagged: { type: integer, description: Entries whose gpc0 is above zero. }
        banned: { type: integer, description: Entries whose gpc0 has reached `ban_at`. }
        ban_at: { type: integer, format: uint32, description: "The lowest gpc0 that a rule refuses, or 0 if none does." }
        stores: { type: array, items: { type: string }, example: [gpc0, http_req_rate] }
        expire: { type: string, description: "How long an entry outlives the client's last attempt, or `never`." }
        file_expire: { type: string }
        periods: { $ref: "#/components/schemas/Periods" }
        file_periods: { $ref: "#/components/schemas/Periods" }
        expired: { type: integer, format: uint64, description: "Entries whose time ran out, since the start." }
        evicted: { type: integer, format: uint64, description: Unflagged entries that gave way to newcomers. }
        evicted_bans: { type: integer, format: uint64, description: Rule-made bans that gave way to other bans. }
        overflowed: { type: integer, format: uint64, description: Rule-made bans that took an unflagged place. }
    Periods:
      description: The period of each stored rate.
      type: object
      additionalProperties: { type: string }
      example: { http_req_rate: 10s }
    TableList:
      type: object
      required: [items, total]
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/Table" } }
        total: { type: integer }
    TableChange:
      type: object
      additionalProperties: false
      properties:
        expire: { type: string, description: "A duration of at most 24d, or `never`.", example: 1h }
        periods: { $ref: "#/components/schemas/Periods" }

    Entry:
      description: What a table holds for one client. Of the counters after `gpc0`, only stored ones appear.
      type: object
      required: [key, gpc0, banned, last_seen, expires_at, sliding]
      properties:
        key: { type: string, example: 203.0.113.7 }
        gpc0: { type: integer, format: uint32 }
        conn_cnt: { type: integer, format: uint32 }
        conn_rate: { type: integer, format: uint32 }
        http_req_cnt: { type: integer, format: uint32 }
        http_req_rate: { type: integer, format: uint32 }
        banned: { type: boolean }
        last_seen: { type: string, format: date-time, description: "The client's last attempt, or the last preset." }
        expires_at: { type: string, format: date-time, nullable: true, description: Null for never. }
        sliding: { type: boolean, description: Whether each attempt by the client moves `expires_at`. }
        source: { type: string, description: "Who flagged it: `rule` or `admin`." }
        reason: { type: string, description: "The operator's words, or the rule." }
        since: { type: string, format: date-time, description: When it was flagged. }
        refused: { type: integer, format: uint64, description: Connections and requests refused since then. }
        durable: { type: boolean, description: "In the answer to a preset, whether it is on disk." }
    EntryList:
      type: object
      required: [items, total]
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/Entry" } }
        total: { type: integer, description: "Entries that match, on any page." }
        next_cursor: { type: string, description: Absent on the last page. }
    Preset:
      type: object
      additionalProperties: false
      required: [gpc0]
      properties:
        gpc0: { $ref: "#/components/schemas/PresetGPC0" }
        ttl: { $ref: "#/components/schemas/PresetTTL" }
        reason: { $ref: "#/components/schemas/PresetReason" }
    KeyedPreset:
      type: object
      additionalProperties: false
      required: [key, gpc0]
      properties:
        key: { type: string }
        gpc0: { $ref: "#/components/schemas/PresetGPC0" }
        ttl: { $ref: "#/components/schemas/PresetTTL" }
        reason: { $ref: "#/components/schemas/PresetReason" }
    PresetGPC0:
      description: The table's `ban_at` or more bans. 0 unbans and resets the rates.
      type: integer
      format: uint32
      example: 1
    PresetTTL:
      description: >-
        A duration, after which the entry ends whatever the client does, or `permanent`. Without it
        the entry follows the table's expiry, which each attempt restarts.
      type: string
      example: 1h
    PresetReason:
      type: string
      maxLength: 500
    PresetList:
      type: object
      additionalProperties: false
      required: [items]
      properties:
        items: { type: array, maxItems: 200000, items: { $ref: "#/components/schemas/KeyedPreset" } }

    Threshold:
      type: object
      required: [id, fetch, operator, value, file_value, counter, position]
      properties:
        id:
          type: string
          description: >-
            `<section>.<acl>`, with `.2`, `.3` and so on for further comparisons in one ACL. An inline
            ACL is named for its counter and the words of its rule.
        fetch: { type: string, example: src_http_req_rate(Abuse) }
        operator: { type: string, description: "`eq`, `ge`, `gt`, `le` or `lt`." }
        value: { type: integer, format: int64 }
        file_value: { type: integer, format: int64 }
        counter: { type: string, example: http_req_rate }
        table: { type: string, description: Absent if it depends on the request. }
        position: { type: string, example: "haproxy.cfg:9" }
    ThresholdList:
      type: object
      required: [items, total]
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/Threshold" } }
        total: { type: integer }
    ThresholdChange:
      type: object
      additionalProperties: false
      properties:
        value: { type: integer, format: uint32, example: 20 }

    Status:
      type: object
      required: [version, started_at, listeners, totals, storage]
      properties:
        version: { type: string }
        started_at: { type: string, format: date-time }
        listeners: { type: array, items: { $ref: "#/components/schemas/Listener" } }
        totals: { $ref: "#/components/schemas/Totals" }
        storage: { $ref: "#/components/schemas/Storage" }
    Listener:
      type: object
      required: [frontend, address]
      properties:
        frontend: { type: string }
        address: { type: string }
    Totals:
      description: Counts since the start, but for the first three.
      type: object
      required: [banned, open_connections, max_connections, accepted, rejected, shed, passed, denied, invalid, failed, log_lines_dropped]
      properties:
        banned: { type: integer, description: "Bans in force, in all tables." }
        open_connections: { type: integer }
        max_connections: { type: integer }
        accepted: { type: integer, format: uint64, description: Connections let in. }
        rejected: { type: integer, format: uint64, description: Connections reset by a rule. }
        shed: { type: integer, format: uint64, description: Connections turned away at `max_connections`. }
        passed: { type: integer, format: uint64, description: Requests that the rules let through. }
        denied: { type: integer, format: uint64, description: Requests refused by a rule. }
        invalid: { type: integer, format: uint64, description: Requests with a malformed or late head. }
        failed: { type: integer, format: uint64, description: "Passed requests answered 502, 503 or 504 by the proxy." }
        log_lines_dropped: { type: integer, format: uint64 }
    Storage:
      type: object
      required: [path, healthy, unsaved, errors, dormant]
      properties:
        path: { type: string }
        healthy: { type: boolean, description: Whether the last write succeeded. }
        error: { type: string, description: Why it did not. }
        errors: { type: integer, format: uint64, description: Failed writes since the start. }
        unsaved: { type: integer, description: Entries that wait for a snapshot. }
        last_write: { type: string, format: date-time }
        dormant:
          description: Saved entries that this config has no place for. They are kept until they end.
          type: array
          items: { $ref: "#/components/schemas/DormantEntries" }
    DormantEntries:
      type: object
      required: [table, count]
      properties:
        table: { type: string }
        count: { type: integer }
