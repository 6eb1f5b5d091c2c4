//! `guildhall doctor`.

use clap::Args;
use guildhall_config::{ConfigErrors, Document, Env, Home};
use guildhall_router::lint::{self, Finding, Severity};
use serde_json::json;

use super::findings::{CONFIG_FILE, lint_text};
use super::live;
use crate::{Cli, Exit, Outcome};

#[derive(Args)]
pub struct Arguments {
    /// Check the files alone: this needs no server, and writes nothing
    #[arg(long)]
    lint: bool,
}

pub async fn run(arguments: &Arguments, cli: &Cli) -> Outcome {
    let home = cli.home();
    let loaded = Env::load(home).map_err(ConfigErrors::from).and_then(|env| Ok((Document::load(home, &env)?, env)));
    let mut findings = match &loaded {
        Ok((document, env)) => lint_home(home, document, env),
        Err(errors) if errors.iter().any(|error| matches!(error.code, "missing-file" | "unreadable")) => {
            return Err(errors.clone().into());
        }
        Err(errors) => errors.iter().cloned().map(Finding::from).collect(),
    };
    let mut report = json!({});
    let mut summary = String::new();
    if !arguments.lint {
        let checked = live::check(cli, loaded.as_ref().ok().map(|(document, _)| document)).await;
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
        let parts = [summary.trim_end(), &lint_text(&findings), &tally];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    });
    Ok(Exit::fine_if(findings.is_empty()))
}

/// Lints the config, and the files beside it.
fn lint_home(home: &Home, document: &Document, env: &Env) -> Vec<Finding> {
    let mut findings = lint::lint(document, &lint::workflow_agents(home));
    findings.extend(super::paths::check(home, document));
    findings.extend(lint::ending_models(document, guildhall_config::catalogue::today()));
    let catalogue = document.config.models.catalogue.problem();
    findings.extend(
        catalogue.map(|problem| Finding::warning("invalid-catalogue", "", problem, "run `guildhall models update`")),
    );
    findings.extend(guildhall_workflow::lint(home, document, env).into_iter().map(|fault| match fault.file.as_str() {
        // A job that can't be scheduled does not keep the config from serving.
        CONFIG_FILE => Finding { severity: Severity::Warning, ..fault.error.into() },
        _ => Finding { file: Some(fault.file), ..fault.error.into() },
    }));
    findings.extend(guildhall_memory::check_files(home, document).into_iter().map(|problem| Finding {
        line: document.line_of(&problem.config_path).filter(|_| problem.file.is_none()),
        file: problem.file.map(|file| file.display().to_string()),
        ..Finding::warning(problem.code, problem.config_path, problem.message, problem.fix)
    }));
    let rubric = guildhall_scorer::geo::Rubric::of_home(home).err().map(|error| error.to_string());
    let wording = guildhall_guild::Wording::of_home(home).err().map(|error| error.to_string());
    for (code, file, fault) in
        [("invalid-rubric", "rubric.json5", rubric), ("invalid-wording", "wording.json5", wording)]
    {
        let finding = fault.map(|message| Finding::warning(code, "", message, "mend the file, or remove it"));
        findings.extend(finding.map(|finding| Finding { file: Some(file.to_owned()), ..finding }));
    }
    findings
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
