-- An index that begins with the repository can serve any query of that repository, by reading all of its rows. Where
-- the statistics do not know the repository yet, that looks as cheap as a probe of the right index. A condition that
-- only its own queries imply keeps each of these from being chosen for the others.
drop index texts_by_md5, builds_by_first_upload, ancestry_children;
create index texts_by_md5 on texts (repo_id, md5) where md5 is not null;
create index builds_by_first_upload on builds (repo_id, created_at) where created_at is not null;
create index ancestry_children on ancestry (repo_id, parent) where parent is not null;

-- The queue is mostly empty when it is analysed, and sorting all of it for each claim then looks free.
drop index queue_by_time;
create index queue_by_time on queue (task, run_at);
