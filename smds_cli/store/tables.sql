-- Store format 1. docs/architecture.md describes it.

-- What was read. These tables are the user's data.
create table meta (name text primary key, value blob not null);
create table sources (
    id integer primary key autoincrement,
    key blob not null,      -- hash of the first data line
    facts blob not null     -- JSON: SourceRecord
);
create table trails (source integer not null, data blob not null);
create index trails_by_source on trails (source);
create table files (path blob primary key, facts blob not null);  -- JSON: FileRecord
create table words (
    kind text not null,
    first integer not null,
    count integer not null,
    data blob not null,
    primary key (kind, first)
);
create table blocks (
    id integer primary key autoincrement,
    source integer not null,
    first integer not null,  -- UTC seconds, inclusive
    last integer not null,
    count integer not null,
    data blob not null
);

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
