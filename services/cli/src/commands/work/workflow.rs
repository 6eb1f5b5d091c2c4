//! `guildhall workflow`.

use std::path::PathBuf;

use clap::Subcommand;
use guildhall_proto::workflow::*;

use super::{check, runs};
use crate::json::shapes;
use crate::output::{brief, dollars};
use crate::{Cli, Exit, Outcome, output, progress};

#[derive(Subcommand)]
pub enum Command {
    /// List the workflows, with their live and shadow versions. Exits 1 if a file is refused
    List,
    /// Run a workflow now, and wait for it: the live version, or the shadow one if none is live
    Run {
        /// The workflow's name
        name: String,
        /// Run the shadow version, which delivers only to the owner
        #[arg(long)]
        shadow: bool,
        /// Give it an input that its `inputSchema` lists
        #[arg(long, value_name = "NAME=VALUE")]
        input: Vec<String>,
    },
    /// Run the file as it is now and print the result. Nothing is delivered, and it does not count toward the gate
    Test {
        /// The workflow's name
        name: String,
        /// Use a JSON file in place of the step that makes an artifact
        #[arg(long, value_name = "NAME=FILE")]
        artifact: Vec<String>,
        /// Give it an input that its `inputSchema` lists
        #[arg(long, value_name = "NAME=VALUE")]
        input: Vec<String>,
    },
    /// Keep a run as a case, with its sources and its clock frozen. A corrected run expects the correction
    Case {
        /// The run's id, as `workflow runs` lists it
        run: String,
        /// The case's name [default: the run's id]
        #[arg(long)]
        name: Option<String>,
    },
    /// Run a workflow's cases, and compare the results. Exits 1 if one fails
    Check(check::Arguments),
    /// Join the tool calls, validators, deliveries and corrections of the latest runs
    Review {
        /// The workflow's name
        name: String,
        /// How many days to look back
        #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..=3650))]
        days: u32,
    },
    /// Show a workflow's measures beside its gate
    Report {
        /// The workflow's name
        name: String,
    },
    /// List a workflow's runs, newest first
    Runs {
        /// The workflow's name
        name: String,
        /// How many to list
        #[arg(long, default_value_t = 20)]
        limit: usize,
    },
    /// Show a run's steps and trace, or one of its artifacts
    Show {
        /// The run's id, as `workflow runs` lists it
        run: String,
        /// Print this artifact
        #[arg(long, conflicts_with = "output")]
        artifact: Option<String>,
        /// Print the validated output, as `correct` takes it
        #[arg(long)]
        output: bool,
    },
    /// Record what a run's output should have been
    Correct {
        /// The run's id, as `workflow runs` lists it
        run: String,
        /// The whole output, corrected. `workflow show RUN --output` prints one to edit
        #[arg(required_unless_present_any = ["reject", "note"])]
        file: Option<PathBuf>,
        /// Count the run as not accepted
        #[arg(long)]
        reject: bool,
        /// What was wrong. The next runs' agents are told
        #[arg(long, default_value = "", hide_default_value = true)]
        note: String,
    },
    /// Make the shadow version live
    Promote {
        /// The workflow's name
        name: String,
        /// Promote it although its gate is not passed. The reason goes in the audit log
        #[arg(long = "override", value_name = "REASON")]
        reason: Option<String>,
    },
    /// Make the version before the live one live again
    Rollback {
        /// The workflow's name
        name: String,
    },
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    let mut client = cli.clients()?.workflow();
    let workflows = match command {
        Command::Run { name, shadow, input } => {
            let mode = if shadow { RunMode::Shadow } else { RunMode::Unspecified };
            return runs::start(cli, client, name, mode, &[], input).await;
        }
        Command::Test { name, artifact, input } => {
            return runs::start(cli, client, name, RunMode::Test, &artifact, input).await;
        }
        Command::Case { run, name } => return check::add_case(cli, client, run, name.unwrap_or_default()).await,
        Command::Check(arguments) => return check::run(cli, client, arguments).await,
        Command::Review { name, days } => {
            let review =
                progress::during("Reading the runs", client.review_workflow(ReviewWorkflowRequest { name, days }))
                    .await?
                    .into_inner();
            let runs: Vec<_> = review.runs.iter().map(runs::review_json).collect();
            cli.show(&serde_json::json!({"text": review.text, "runs": runs}), || review.text.clone());
            return Ok(Exit::Fine);
        }
        Command::Runs { name, limit } => return runs::list(cli, client, name, limit).await,
        Command::Show { run, artifact, output } => return runs::show(cli, client, run, artifact, output).await,
        Command::Correct { run, file, reject, note } => {
            return runs::correct(cli, client, run, file, reject, note).await;
        }
        Command::Report { name } => {
            let report = client.report_workflow(ReportWorkflowRequest { name }).await?.into_inner();
            let workflow = report.workflow.unwrap_or_default();
            let mut whole = workflow_json(&workflow);
            whole["versions"] = report.versions.iter().map(version_json).collect();
            cli.show(&whole, || report_text(&workflow, &report.versions));
            return Ok(Exit::fine_if(workflow.problem.is_empty()));
        }
        Command::List => {
            let ListWorkflowsResponse { workflows, unused_files } =
                client.list_workflows(ListWorkflowsRequest {}).await?.into_inner();
            let listed: Vec<_> = workflows.iter().map(workflow_json).collect();
            cli.show(&serde_json::json!({"workflows": listed, "unusedFiles": unused_files}), || {
                let unused = unused_files.iter().map(|file| {
                    format!("\nNothing loads {file}: it is no NAME.json5, case, or file that a step names.")
                });
                table(&workflows) + &unused.collect::<String>()
            });
            return Ok(Exit::fine_if(workflows.iter().all(|workflow| workflow.problem.is_empty())));
        }
        Command::Promote { name, reason } => {
            let request = PromoteWorkflowRequest { name, override_reason: reason.unwrap_or_default() };
            [client.promote_workflow(request).await?.into_inner().workflow.unwrap_or_default()]
        }
        Command::Rollback { name } => [client
            .roll_back_workflow(RollBackWorkflowRequest { name })
            .await?
            .into_inner()
            .workflow
            .unwrap_or_default()],
    };
    cli.show_message(&workflows[0], workflow_json, || table(&workflows));
    Ok(Exit::Fine)
}

shapes! {
    fn workflow_json(workflow::Workflow) {
        name, description, live: live_version or null, shadow: shadow_version or null, retired, problem or null,
    }
    fn version_json(workflow::VersionReport) {
        version, mode or "none", passed, gate { name, needed, measured, passed }, runs, accepted: accepted_runs,
        retries, evidence_coverage, usd_per_accepted: micro_usd_per_accepted in dollars,
        median_latency_ms: median_latency_millis,
    }
}

fn table(workflows: &[Workflow]) -> String {
    if workflows.is_empty() {
        return "No workflows: the home has no workflows/*.json5.".to_owned();
    }
    let version = |id: &str| if id.is_empty() { "-".to_owned() } else { id.to_owned() };
    let row = |it: &Workflow| {
        let about = if it.retired { "(its file is gone)".to_owned() } else { brief(&it.description) };
        [it.name.clone(), version(&it.live_version), version(&it.shadow_version), about]
    };
    let problems = workflows.iter().filter(|it| !it.problem.is_empty()).map(|it| format!("\n\n{}", it.problem));
    output::table(&["NAME", "LIVE", "SHADOW", "ABOUT"], workflows.iter().map(row)) + &problems.collect::<String>()
}

fn report_text(workflow: &Workflow, versions: &[VersionReport]) -> String {
    let version = |report: &VersionReport| {
        let status = match (report.mode(), report.passed, workflow.gate.is_some_and(|gate| gate.manual)) {
            (RunMode::Live, ..) => "is live",
            (_, false, _) => "is in shadow, and has not passed its gate",
            (_, true, false) => "has passed its gate, and goes live as its next run starts",
            (_, true, true) => "has passed its gate, and waits for `workflow promote`",
        };
        let line = |it: &GateLine| {
            [it.name.clone(), it.needed.clone(), it.measured.clone(), if it.passed { "yes" } else { "NO" }.into()]
        };
        let measures = [
            ("accepted runs", Some(format!("{} of {}", report.accepted_runs, report.runs))),
            ("retries", Some(report.retries.to_string())),
            ("evidence coverage", report.evidence_coverage.map(|share| format!("{}%", (share * 100.0).floor()))),
            ("cost per accepted", report.micro_usd_per_accepted.map(|cost| format!("${:.4}", dollars(cost)))),
            ("median latency", report.median_latency_millis.map(|millis| format!("{:.1} s", millis as f64 / 1000.0))),
        ];
        let measures =
            measures.map(|(name, value)| [name.into(), String::new(), value.unwrap_or("-".into()), String::new()]);
        let table =
            output::table(&["MEASURE", "GATE", "MEASURED", "MET"], report.gate.iter().map(line).chain(measures));
        format!("{} {} {status}.\n{table}", workflow.name, report.version)
    };
    let parts = versions.iter().map(version).chain([workflow.problem.clone()]).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join("\n\n")
}
