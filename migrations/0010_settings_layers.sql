-- Settings are layers that hold only what was chosen. A save used to store every default as if it were a choice.
update repos set settings = (
    select coalesce(jsonb_object_agg(key, value), '{}') from jsonb_each(settings)
    where value <> 'null' and value is distinct from '{
        "patch_allowance": 0, "count_branches": false, "ignore": [], "carryforward": [], "carryforward_max_days": 30,
        "timeout_minutes": 60, "flags": {}, "components": {}, "comment": true
    }'::jsonb -> key);

-- The settings file in the branch's newest known commit, which judges the pull requests into it.
alter table branches add settings_file text;
update branches set settings_file = (select settings_file from builds where id = latest_id);
