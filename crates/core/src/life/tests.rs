use chrono::TimeDelta;

use super::*;
use crate::BuildId;
use crate::figures::Figures;
use crate::settings::Settings;
use crate::upload::JobFacts;

fn minute(minutes: i64) -> Time {
    Time::UNIX_EPOCH + TimeDelta::minutes(minutes)
}

fn run(number: &str, started: i64) -> Run {
    Run {
        number: Label::parse(number),
        started_at: minute(started),
        parallel: false,
        finished_attempt: None,
        carry: Carry::Nothing,
        nothing_to_measure: false,
    }
}

fn open(number: &str) -> Run {
    Run { parallel: true, ..run(number, 0) }
}

fn finished(number: &str) -> Run {
    Run { finished_attempt: Some(1), ..open(number) }
}

fn job(id: u8, run: &str, flag: &str, attempt: i32) -> Job {
    Job {
        id: JobId(id.into()),
        run: Label::parse(run),
        attempt,
        flag: Label::parse(flag),
        more_flags: Vec::new(),
        name: None,
        legs: Vec::new(),
        report: Address([id; 32]),
        files: 1,
        paths: Some(PathSample::of(["a.py"])),
        totals: Totals::default(),
        received_at: minute(0),
        late: false,
        service: None,
        url: None,
        warnings: Vec::new(),
        attachments: Vec::new(),
    }
}

fn base(runs: &[Run], jobs: &[Job]) -> Figures {
    let Plan { own, delays, .. } = plan(runs, jobs, None, &Settings::default(), minute(0));
    Figures { jobs: own, delays, ..Figures::empty(Address([0; 32]), Address([0; 32])) }
}

fn plan_at(now: i64, runs: &[Run], jobs: &[Job], base: Option<&Figures>) -> Plan {
    plan(runs, jobs, base.map(|base| (BuildId(1), base)), &Settings::default(), minute(now))
}

fn counted(runs: &[Run], jobs: &[Job], base: Option<&Figures>) -> Vec<i64> {
    plan_at(0, runs, jobs, base).jobs().map(|job| job.id.0).collect()
}

fn awaited(plan: &Plan) -> Vec<&str> {
    match &plan.progress {
        Progress::Waiting(waiting) => waiting.flags.iter().map(Label::as_str).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn a_repeat_is_tested_before_a_finish_call_starts_a_new_attempt() {
    let (run, earlier) = (finished("1"), [job(1, "1", "unit", 1)]);
    let unit = JobFacts { flag: Label::parse("unit"), ..JobFacts::default() };
    assert_eq!(admit(run.finished_attempt, &earlier, &unit, Address([1; 32])), Admission::Repeat(JobId(1)));
    assert_eq!(admit(run.finished_attempt, &earlier, &unit, Address([2; 32])), Admission::New { attempt: 2 });
    let replaced = [job(1, "1", "unit", 1), job(2, "1", "unit", 2)];
    assert_eq!(admit(run.finished_attempt, &replaced, &unit, Address([3; 32])), Admission::New { attempt: 2 });
    let again = Run { finished_attempt: Some(2), ..run };
    assert_eq!(admit(again.finished_attempt, &replaced, &unit, Address([1; 32])), Admission::New { attempt: 3 });
}

#[test]
fn a_later_attempt_replaces_by_flag_unless_the_flag_is_sharded() {
    let runs = [run("1", 0)];
    let rerun = [job(1, "1", "unit", 1), job(2, "1", "e2e", 1), job(3, "1", "unit", 2)];
    assert_eq!(counted(&runs, &rerun, None), [2, 3]);
    let shards = [job(1, "1", "unit", 1), job(2, "1", "unit", 1), job(3, "1", "unit", 2)];
    assert_eq!(counted(&runs, &shards, None), [1, 2, 3]);
    assert_eq!(counted(&runs, &rerun, Some(&base(&runs, &shards))), [1, 2, 3]);
    assert_eq!(counted(&runs, &[job(1, "1", "", 1), job(2, "1", "", 2)], None), [1, 2]);
}

fn named(name: &str, job: Job) -> Job {
    Job { name: Label::parse(name), ..job }
}

#[test]
fn a_named_shard_replaces_only_the_one_job_of_its_flag_and_name() {
    let after_rerun = |flag, name| {
        let jobs =
            [named("a", job(1, "1", "unit", 1)), named(name, job(2, "1", flag, 1)), named("a", job(3, "1", "unit", 2))];
        counted(&[run("1", 0)], &jobs, None)
    };
    assert_eq!(after_rerun("unit", "b"), [2, 3]);
    assert_eq!(after_rerun("e2e", "a"), [2, 3]);
    assert_eq!(after_rerun("unit", "a"), [1, 2, 3]);
}

#[test]
fn no_job_is_replaced_by_one_that_measures_other_files() {
    let runs = [run("1", 0), run("2", 61)];
    let elsewhere = |job| Job { paths: Some(PathSample::of(["b.js"])), ..job };
    assert_eq!(counted(&runs, &[job(1, "1", "unit", 1), elsewhere(job(2, "1", "unit", 2))], None), [1, 2]);
    assert_eq!(
        counted(&runs, &[named("a", job(1, "1", "", 1)), elsewhere(named("a", job(2, "1", "", 2)))], None),
        [1, 2]
    );
    assert_eq!(counted(&runs, &[job(1, "1", "", 1), elsewhere(job(2, "1", "", 1)), job(3, "2", "", 1)], None), [2, 3]);
}

#[test]
fn an_equal_job_from_another_leg_is_no_retry_and_makes_its_flag_sharded() {
    let leg = |name| Label::parse(name).unwrap();
    let linux = Job { legs: vec![leg("linux")], ..job(1, "1", "unit", 1) };
    let sent_by = |name| {
        let facts = JobFacts { flag: Label::parse("unit"), leg: Label::parse(name), ..JobFacts::default() };
        admit(None, std::slice::from_ref(&linux), &facts, linux.report)
    };
    assert_eq!([sent_by("linux"), sent_by("")], [Admission::Repeat(JobId(1)), Admission::Repeat(JobId(1))]);
    assert_eq!(sent_by("mac"), Admission::EqualLeg(JobId(1), leg("mac")));
    let both = Job { legs: vec![leg("linux"), leg("mac")], ..linux };
    assert_eq!(counted(&[run("1", 0)], &[both, job(2, "1", "unit", 2)], None), [1, 2]);
}

#[test]
fn each_of_a_jobs_flags_is_awaited_and_carried() {
    let on_linux = |job| Job { more_flags: vec![Label::parse("linux").unwrap()], ..job };
    let base = base(&[run("a", 0)], &[on_linux(job(8, "a", "api", 1)), on_linux(job(9, "a", "e2e", 1))]);
    assert_eq!(awaited(&plan_at(0, &[run("1", 0)], &[job(1, "1", "api", 1)], Some(&base))), ["e2e", "linux"]);
    let carrying = [Run { carry: Carry::All, ..finished("1") }];
    let plan = plan_at(0, &carrying, &[on_linux(job(1, "1", "api", 1))], Some(&base));
    let [Carried(e2e)] = plan.carried.as_slice() else { panic!("{plan:?}") };
    assert_eq!(e2e.flags().map(Label::as_str).collect::<Vec<_>>(), ["e2e"]);
}

#[test]
fn a_finished_run_supersedes_only_an_earlier_one_whose_work_it_did_again() {
    let supersedes = |started, cancelled: &[Job]| {
        let runs = [Run { started_at: minute(started), ..open("1") }, Run { started_at: minute(5), ..finished("2") }];
        let jobs = [cancelled, &[named("a", job(8, "2", "unit", 1)), named("b", job(9, "2", "unit", 1))]].concat();
        !superseded_runs(Label::parse("2").as_ref(), &runs, &jobs).is_empty()
    };
    let unit = |id| job(id, "1", "unit", 1);
    assert!(supersedes(0, &[named("a", unit(1))]) && supersedes(0, &[unit(1), unit(2)]));
    assert!(!supersedes(9, &[unit(1)]));
    assert!(!supersedes(0, &[unit(1), unit(2), unit(3)]));
    assert!(!supersedes(0, &[named("c", unit(1))]));
    assert!(!supersedes(0, &[job(1, "1", "e2e", 1)]));
    assert!(!supersedes(0, &[Job { service: Label::parse("jenkins"), ..unit(1) }]));
}

#[test]
fn a_much_later_run_replaces_and_ends_an_abandoned_one() {
    let jobs = [job(1, "1", "unit", 1), Job { received_at: minute(61), ..job(2, "2", "unit", 1) }];
    assert_eq!(counted(&[open("1"), run("2", 60)], &jobs, None), [1, 2]);
    let later = plan_at(61, &[open("1"), run("2", 61)], &jobs, None);
    assert_eq!((later.own.len(), later.progress), (1, Progress::Ready));
}

#[test]
fn the_timeout_abandons_an_open_run_but_only_warns_of_a_flag() {
    let linux = [job(1, "1", "linux", 1)];
    assert!(matches!(plan_at(59, &[open("1")], &linux, None).progress, Progress::Waiting(_)));
    assert!(matches!(plan_at(60, &[open("1")], &linux, None).progress, Progress::Abandoned(_)));
    let base = base(&[run("0", 0)], &[job(8, "0", "linux", 1), job(9, "0", "windows", 1)]);
    assert_eq!(awaited(&plan_at(59, &[run("1", 0)], &linux, Some(&base))), ["windows"]);
    let timed_out = plan_at(60, &[run("1", 0)], &linux, Some(&base));
    assert_eq!(timed_out.progress, Progress::Ready);
    assert_eq!(timed_out.warnings, ["Completed at the timeout without the flag windows."]);
}

#[test]
fn a_finish_call_speaks_only_for_its_own_workflow_and_a_nightly_is_not_awaited() {
    let nightly = Job { received_at: minute(600), ..job(9, "n", "nightly", 1) };
    let base_jobs = [job(6, "a", "unit", 1), job(7, "a", "lint", 1), job(8, "b", "e2e", 1), nightly];
    let base = base(&[run("a", 0), run("b", 0), run("n", 600)], &base_jobs);
    assert_eq!(awaited(&plan_at(0, &[open("1")], &[job(1, "1", "unit", 1)], Some(&base))), ["e2e", "lint"]);
    assert_eq!(awaited(&plan_at(0, &[finished("1")], &[job(1, "1", "unit", 1)], Some(&base))), ["e2e"]);
}

#[test]
fn a_carried_job_joins_the_finishing_run_until_it_is_too_old() {
    let base = base(&[run("a", 0)], &[job(8, "a", "api", 1), job(9, "a", "web", 1)]);
    let carrying = |day: i64| [Run { carry: Carry::All, started_at: minute(day * 1440), ..finished("1") }];
    let fresh = plan_at(0, &carrying(30), &[job(1, "1", "web", 1)], Some(&base));
    let [Carried(api)] = fresh.carried.as_slice() else { panic!("{fresh:?}") };
    assert_eq!((api.id, api.carried_from, api.run.clone()), (JobId(8), Some(BuildId(1)), Label::parse("1")));
    let stale = plan_at(0, &carrying(31), &[job(1, "1", "web", 1)], Some(&base));
    assert_eq!((stale.carried.len(), stale.progress), (0, Progress::Ready));
    assert_eq!(stale.warnings, ["Not carried forward, being older than 30 days: api."]);
}

#[test]
fn a_finish_call_never_guesses() {
    let target =
        |build, number, is_open| FinishTarget { build_id: BuildId(build), number: Label::parse(number), is_open };
    let found = |runs: &[FinishTarget], number, by_commit| {
        run_to_finish(runs, Label::parse(number).as_ref(), by_commit).map(|run| run.build_id.0)
    };
    let runs = [target(3, "7", true), target(2, "7", true), target(1, "6", false)];
    assert_eq!((found(&runs, "7", false), found(&runs, "8", true), found(&runs, "", false)), (Some(3), None, None));
    assert_eq!(found(&runs[1..], "", false), Some(2));
    assert_eq!((found(&runs[2..], "", true), found(&runs[2..], "", false)), (Some(1), None));
    assert_eq!(found(&[target(4, "", true)], "8", true), Some(4));
}

#[test]
fn a_mutation_job_is_carried_only_beside_coverage() {
    let base = base(&[run("1", 0)], &[job(1, "1", "", 1), Job { files: 0, ..job(2, "1", "mutation", 1) }]);
    let runs = [Run { carry: Carry::All, ..finished("2") }];
    assert!(counted(&runs, &[], Some(&base)).is_empty());
    assert_eq!(counted(&runs, &[job(3, "2", "", 1)], Some(&base)), [3, 2]);
}
