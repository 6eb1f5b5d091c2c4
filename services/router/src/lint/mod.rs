//! What a config will do wrong, found before it serves.
//!
//! Findings about routing are not guessed from the keys: made-up messages go through the router's own rules.

mod accounts;
mod agents;
mod bindings;
mod effects;
mod finding;
mod locations;
mod names;
mod probe;
mod rooms;
mod safety;
#[cfg(test)]
mod tests;
mod tools;
mod unusable;
mod workflows;

use std::collections::HashSet;

use guildhall_config::{ConfigErrors, Document, Env};
use serde_json::Value;

pub use self::effects::effects;
pub use self::finding::{Finding, Severity};
pub use self::names::ending_models;
pub use self::tools::is_foreign_tool;
pub use self::workflows::workflow_agents;
use crate::{Facts, Rules, answering, decide};

/// Parses and lints. A config that may serve comes back with its warnings.
pub fn vet(text: &str, env: &Env, in_workflows: &[String]) -> Result<(Document, Vec<Finding>), ConfigErrors> {
    let document = Document::parse(text, env)?;
    let (errors, warnings): (Vec<_>, Vec<_>) =
        lint(&document, in_workflows).into_iter().partition(|finding| finding.severity == Severity::Error);
    if errors.is_empty() {
        Ok((document, warnings))
    } else {
        Err(ConfigErrors::new(errors.into_iter().map(Into::into).collect(), text))
    }
}

/// Every finding: errors first, then in file order.
///
/// `in_workflows` is from [`workflow_agents`].
pub fn lint(document: &Document, in_workflows: &[String]) -> Vec<Finding> {
    let (rules, config) = (Rules::new(document), &document.config);
    let locations = locations::all(&[config]);
    let survey = rooms::survey(&rules, &locations);
    let mut findings = route_tests(&rules);
    findings.extend(bindings::check(&rules, &locations));
    findings.extend(accounts::check(&rules));
    findings.extend(names::check(document));
    findings.extend(tools::check(config, &survey.agents_by_room));
    findings.extend(agents::check(config, &survey.agents, in_workflows));
    findings.extend(safety::check(config, in_workflows));
    findings.extend(unusable::check(config));
    findings.extend(survey.findings);

    // Accounts that inherit a key each meet its fault.
    let mut seen = HashSet::new();
    findings.retain(|finding| seen.insert((finding.code.clone(), finding.config_path.clone())));
    for finding in &mut findings {
        finding.line = document.line_of(&finding.config_path);
        finding.message = document.conceal(&finding.message);
        finding.fix = document.conceal(&finding.fix);
        finding.example.iter_mut().for_each(|example| conceal_in(example, document));
    }
    findings.sort_by_key(|finding| (finding.severity, finding.line));
    findings.extend(names::env_lines(document));
    findings
}

fn conceal_in(value: &mut Value, document: &Document) {
    match value {
        Value::String(text) => *text = document.conceal(text),
        Value::Array(entries) => entries.iter_mut().for_each(|entry| conceal_in(entry, document)),
        Value::Object(members) => members.values_mut().for_each(|member| conceal_in(member, document)),
        _ => {}
    }
}

fn route_tests(rules: &Rules) -> Vec<Finding> {
    let failures = rules.config().route_tests.iter().enumerate().filter_map(|(index, test)| {
        let decision = decide(rules, &test.event.event(), &Facts::default());
        let agents: Vec<&str> = answering(&decision).collect();
        if test.expect.as_deref().map_or(agents.is_empty(), |expected| agents.contains(&expected)) {
            return None;
        }
        let got = if agents.is_empty() { "nobody".to_owned() } else { agents.join(" and ") };
        let cause = decision.steps.iter().rfind(|step| !step.passed || step.rule == "binding");
        let why = cause.map(|step| format!(": {} ({})", step.detail, step.config_path)).unwrap_or_default();
        let (path, expected) = (format!("routeTests[{index}]"), test.expect.as_deref().unwrap_or("nobody"));
        let fix = if decision.fix.is_empty() { "change that key".to_owned() } else { decision.fix.clone() };
        let message = format!("{path} expects {expected} to answer, but {got} does{why}");
        let finding = finding::warning("route-test", path, message, format!("{fix}; or change the test"));
        Some(Finding { severity: Severity::Error, ..finding })
    });
    failures.collect()
}
