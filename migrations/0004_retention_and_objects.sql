-- Retention, garbage collection, and content in an S3 bucket.

alter table repos add cleaned_at timestamptz not null default now();

-- What retention has taken: its base's detail, each job's report, or every line. Such a build is never computed again.
alter table builds add expired text check (expired in ('base', 'jobs', 'lines'));

-- An object in the bucket holds the data of many blobs or texts. Its row is written first and deleted last.
create table objects (
    name text collate "C" primary key,
    -- Null once the repository is deleted.
    repo_id bigint references repos on delete set null,
    bytes bigint not null,
    stored_at timestamptz not null default now(),
    unused_since timestamptz
);
create index objects_by_repo on objects (repo_id, name);

-- A condemned row is one that nothing was found to need. Uploads are told that it is missing, and sending it saves it.
alter table blobs
    add condemned_at timestamptz,
    alter data drop not null,
    add object text collate "C",
    add object_start bigint,
    add object_bytes bigint;
create index blobs_by_object on blobs (repo_id, object) where object is not null;

alter table texts
    add condemned_at timestamptz,
    alter data drop not null,
    add object text collate "C",
    add object_start bigint,
    add object_bytes bigint;
create index texts_by_object on texts (repo_id, object) where object is not null;
