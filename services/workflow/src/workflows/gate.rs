//! A version's measures, beside the gate that it must pass.

use std::collections::BTreeMap;

use guildhall_config::ReleaseGate;
use guildhall_proto::instant;
use guildhall_proto::workflow::{
    GateLimits, GateLine, Run, RunCorrection, RunMeasures, RunMode, RunState, VersionReport, Workflow,
};
use guildhall_store::workflow::{checks, runs};

use super::cases::file::CaseFiles;
use super::tally;
use crate::engine::{Engine, Result};

const PAGE: usize = 200;
const MAX_PAGES: usize = 100;

/// The file's own limits, else the config's, else the defaults.
pub fn limits(own: &ReleaseGate, shared: &ReleaseGate) -> GateLimits {
    let limit = |key: fn(&ReleaseGate) -> Option<u32>, default| key(own).or(key(shared)).unwrap_or(default);
    let days = limit(|gate| gate.days, 7);
    GateLimits {
        days,
        accepted_days: limit(|gate| gate.accepted_days, days),
        validator_percent: limit(|gate| gate.validator_percent, 100),
        corrected_fields_per_day: limit(|gate| gate.corrected_fields_per_day, 2),
        unsupported_events: limit(|gate| gate.unsupported_events, 0),
        unauthorized_calls: limit(|gate| gate.unauthorized_calls, 0),
        delivery_failures: limit(|gate| gate.delivery_failures, 0),
        manual: own.manual.or(shared.manual).unwrap_or(false),
    }
}

/// The report of the live or the shadow version, if there is one.
pub async fn report(engine: &Engine, workflow: &Workflow, mode: RunMode) -> Result<Option<VersionReport>> {
    let store = &engine.store;
    let version = if mode == RunMode::Live { &workflow.live_version } else { &workflow.shadow_version };
    if version.is_empty() {
        return Ok(None);
    }
    let limits = workflow.gate.unwrap_or_default();
    // A version that comes back to shadow proves itself again.
    let is_recent = |run: &Run| mode == RunMode::Live || instant(run.end_time) >= instant(workflow.shadow_time);
    let counts = |run: &Run| run.version == *version && run.mode() != RunMode::Test && runs::has_ended(run);
    let (mut days, mut token) = (BTreeMap::<String, Vec<Run>>::new(), String::new());
    for _ in 0..MAX_PAGES {
        let (page, next) = runs::page(store, &workflow.name, PAGE, &token).await?;
        let is_all_old = page.iter().all(|run| runs::has_ended(run) && !is_recent(run));
        for run in page.into_iter().filter(|run| counts(run) && is_recent(run)) {
            days.entry(run.day.clone()).or_default().push(Run { events: Vec::new(), steps: Vec::new(), ..run });
        }
        token = next;
        if token.is_empty() || is_all_old || days.len() > limits.days as usize {
            break;
        }
    }
    let days: Vec<_> = days.into_values().rev().take(limits.days as usize).collect();
    let mut report = VersionReport { version: version.clone(), mode: mode.into(), ..judge(&limits, &days) };
    if mode == RunMode::Shadow {
        report.gate.extend(cases_line(engine, workflow).await?);
        report.passed = report.gate.iter().all(|line| line.passed);
    }
    Ok(Some(report))
}

/// How the shadow version did on the cases as they are now. `None` if there are none.
async fn cases_line(engine: &Engine, workflow: &Workflow) -> Result<Option<GateLine>> {
    let line = |measured, passed| Some(GateLine { name: "cases".into(), needed: "all pass".into(), measured, passed });
    let cases = match CaseFiles::of(engine, workflow).await {
        Ok(cases) if cases.is_empty() => return Ok(None),
        Ok(cases) => cases,
        Err(error) => return Ok(line(error.to_string(), false)),
    };
    let check = checks::latest(&engine.store, &workflow.shadow_version).await?;
    let Some(check) = check.filter(|check| check.cases_digest == cases.digest()) else {
        return Ok(line("not run; see `workflow check`".to_owned(), false));
    };
    let passed = check.results.iter().filter(|it| !it.is_baseline && it.differences.is_empty()).count();
    Ok(line(format!("{passed} of {}", check.cases.len()), passed == check.cases.len()))
}

pub fn is_accepted(run: &Run) -> bool {
    let is_rejected = run.correction.as_ref().is_some_and(|correction| correction.rejected);
    run.state() == RunState::Succeeded && !is_rejected && !tally::read_no_source(run)
}

/// A correction in words counts as one field.
fn fields_of(correction: &RunCorrection) -> usize {
    correction.fields.len().max((!correction.rejected && !correction.note.is_empty()).into())
}

/// Judges runs that have ended, grouped by day.
fn judge(limits: &GateLimits, days: &[Vec<Run>]) -> VersionReport {
    let measures: Vec<RunMeasures> = days.iter().flatten().map(|run| run.measures.unwrap_or_default()).collect();
    let total = |measure: fn(&RunMeasures) -> u32| measures.iter().map(measure).sum::<u32>();
    let runs = total(|_| 1);
    let accepted_runs: u32 = days.iter().flatten().map(|run| u32::from(is_accepted(run))).sum();
    let accepted_days: u32 = days.iter().map(|day| u32::from(day.iter().all(is_accepted))).sum();
    let valid = total(|run| run.valid.into());
    let corrected = |day: &Vec<Run>| day.iter().flat_map(|run| &run.correction).map(fields_of).sum::<usize>();
    let most_corrected = days.iter().map(corrected).max().unwrap_or(0).try_into().unwrap_or(u32::MAX);
    let (events, unsupported) = (total(|run| run.events), total(|run| run.unsupported_events));

    let line = |name: &str, needed, measured, passed| GateLine { name: name.to_owned(), needed, measured, passed };
    let at_most =
        |name, limit: u32, found: u32| line(name, format!("at most {limit}"), found.to_string(), found <= limit);
    let gate = vec![
        line(
            "acceptedDays",
            format!("{} of {}", limits.accepted_days, limits.days),
            format!("{accepted_days} of {}", days.len()),
            days.len() >= limits.days as usize && accepted_days >= limits.accepted_days,
        ),
        line(
            "validatorPercent",
            format!("at least {}", limits.validator_percent),
            (valid * 100).checked_div(runs).map_or("no runs".to_owned(), |percent| percent.to_string()),
            runs > 0 && valid * 100 >= limits.validator_percent * runs,
        ),
        at_most("correctedFieldsPerDay", limits.corrected_fields_per_day, most_corrected),
        at_most("unsupportedEvents", limits.unsupported_events, unsupported),
        at_most("unauthorizedCalls", limits.unauthorized_calls, total(|run| run.policy_violations)),
        at_most("deliveryFailures", limits.delivery_failures, total(|run| run.delivery_failed.into())),
    ];
    let mut latencies: Vec<u64> = measures.iter().filter_map(|run| run.latency_millis).collect();
    latencies.sort_unstable();
    VersionReport {
        passed: gate.iter().all(|line| line.passed),
        gate,
        runs,
        accepted_runs,
        evidence_coverage: (events > 0).then(|| f64::from(events - unsupported) / f64::from(events)),
        micro_usd_per_accepted: measures.iter().map(|run| run.micro_usd).sum::<u64>().checked_div(accepted_runs.into()),
        median_latency_millis: latencies.get(latencies.len() / 2).copied(),
        retries: total(|run| run.retries),
        ..VersionReport::default()
    }
}

#[cfg(test)]
mod tests {
    use guildhall_proto::workflow::{FieldCorrection, SourceTally};

    use super::*;

    fn good() -> Run {
        let measures = RunMeasures { valid: true, events: 2, micro_usd: 600, ..RunMeasures::default() };
        Run { state: RunState::Succeeded.into(), measures: Some(measures), ..Run::default() }
    }

    fn defaults() -> GateLimits {
        limits(&ReleaseGate::default(), &ReleaseGate::default())
    }

    /// The limits that six good days and this one miss.
    fn missed(last_day: Vec<Run>) -> Vec<String> {
        let days = [vec![vec![good()]; 6], vec![last_day]].concat();
        judge(&defaults(), &days).gate.into_iter().filter(|line| !line.passed).map(|line| line.name).collect()
    }

    fn measured(change: fn(&mut RunMeasures)) -> Vec<Run> {
        let mut run = good();
        change(run.measures.as_mut().unwrap());
        vec![run]
    }

    fn corrected(fields: usize, rejected: bool) -> Run {
        let fields = vec![FieldCorrection::default(); fields];
        Run { correction: Some(RunCorrection { fields, rejected, note: String::new() }), ..good() }
    }

    #[test]
    fn seven_good_days_pass_and_seven_runs_in_one_day_do_not() {
        assert!(missed(vec![corrected(2, false)]).is_empty());
        assert!(!judge(&defaults(), &[vec![good(); 7]]).passed);
        assert!(!judge(&GateLimits { days: 1, accepted_days: 0, ..defaults() }, &[]).passed);
    }

    #[test]
    fn each_limit_can_fail_the_gate_alone() {
        assert_eq!(missed(vec![good(), corrected(0, true)]), ["acceptedDays"]);
        assert_eq!(missed(vec![Run { sources: vec![SourceTally::default()], ..good() }]), ["acceptedDays"]);
        assert_eq!(missed(measured(|run| run.valid = false)), ["validatorPercent"]);
        assert_eq!(missed(vec![corrected(2, false), corrected(1, false)]), ["correctedFieldsPerDay"]);
        assert_eq!(missed(measured(|run| run.unsupported_events = 1)), ["unsupportedEvents"]);
        assert_eq!(missed(measured(|run| run.policy_violations = 1)), ["unauthorizedCalls"]);
        assert_eq!(missed(measured(|run| run.delivery_failed = true)), ["deliveryFailures"]);
    }

    #[test]
    fn a_failed_runs_cost_is_borne_by_the_accepted_ones() {
        let failed = Run { state: RunState::Failed.into(), ..good() };
        assert_eq!(judge(&defaults(), &[vec![good(), good(), failed]]).micro_usd_per_accepted, Some(900));
    }
}
