-- Store format 2. docs/architecture.md describes it.

-- What was read. These tables are the user's data.
create table meta (name text primary key, value blob not null);
create table logs (
    id integer primary key autoincrement,
    key blob not null,      -- hash of the first data line
    record blob not null    -- JSON: StoredLog
);
create table line_hashes (log integer not null, data blob not null);
create index line_hashes_by_log on line_hashes (log);
create table files (path blob primary key, record blob not null);  -- JSON: SeenFile
create table words (
    field text not null,
    first integer not null,
    count integer not null,
    data blob not null,
    primary key (field, first)
);
create table blocks (
    id integer primary key autoincrement,
    log integer not null,
    first integer not null,  -- UTC seconds, inclusive
    last integer not null,
    count integer not null,  -- of its requests
    senders blob not null,   -- these four are packed columns, which facts.py describes
    requests blob not null,
    asset_requests blob not null,
    marks blob not null
);
create index blocks_by_log on blocks (log);
create table forgotten (hour integer primary key, requests integer not null);

-- Finished work. It can always be derived again, and is whenever its key no longer fits.
create table slices (
    first integer primary key,
    stop integer not null,
    margin integer not null,
    summary blob not null,
    data blob not null
);
create table memos (
    kind text not null,
    key blob not null,
    data blob not null,
    primary key (kind, key)
);
