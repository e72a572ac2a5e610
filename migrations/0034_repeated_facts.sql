-- A digest of what the latest upload said of the commit. Each further shard says the same, which need not be recorded.
alter table builds add last_said bytea;
