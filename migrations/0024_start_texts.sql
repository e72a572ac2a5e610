-- The git blob id that each file of a pull request had before it, by path. Where other people's commits lie between a
-- pull request and its base, those texts tell its own lines from theirs.
alter table builds add column start_texts jsonb;
