//! `guildhall doctor`.

use clap::Args;
use guildhall_doctor::HomeAccess;
use guildhall_report::Severity;
use serde_json::json;

use super::findings::findings_text;
use crate::{Cli, Exit, Outcome, progress};

#[derive(Args)]
pub struct Arguments {
    /// Check the files alone: this needs no server, and writes nothing
    #[arg(long)]
    lint: bool,
}

pub async fn run(arguments: &Arguments, cli: &Cli) -> Outcome {
    let checks = cli.checks(HomeAccess::Whole);
    let loaded = checks.load();
    if let Err(errors) = &loaded
        && errors.iter().any(|error| matches!(error.code.as_str(), "missing-file" | "unreadable"))
    {
        return Err(errors.clone().into());
    }
    let mut findings = checks.lint(&loaded);
    let mut report = json!({});
    let mut summary = String::new();
    if !arguments.lint {
        let clients = cli.clients();
        let live = checks.live(loaded.as_ref().ok(), clients.as_ref().map_err(ToString::to_string));
        let checked = progress::during("Checking the services, the bots and the models", live).await;
        report["passed"] = json!(checked.passed);
        summary = checked.passed.iter().map(|passed| format!("ok: {passed}\n")).collect();
        findings.extend(checked.findings);
    }
    report["findings"] = json!(findings);
    cli.show(&report, || {
        let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        let tally = match findings.len() {
            0 => "No findings.".to_owned(),
            all => format!("{}, {}.", counted(errors, "error"), counted(all - errors, "warning")),
        };
        let parts = [summary.trim_end(), &findings_text(&findings), &tally];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    });
    Ok(Exit::fine_if(findings.is_empty()))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
