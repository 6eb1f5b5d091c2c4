//! The `workflow` commands that are about cases.

use std::collections::HashMap;
use std::path::Path;

use clap::Args;
use guildhall_proto::memory::GetProposalRequest;
use guildhall_proto::memory::skill_service_client::SkillServiceClient;
use guildhall_proto::workflow::{AddCaseRequest, CaseResult, Check, GetCheckRequest, StartCheckRequest};
use guildhall_rpc::Role;
use serde_json::{Value, json};

use super::Client;
use super::runs::{Pause, text_of};
use crate::json::shapes;
use crate::output::dollars;
use crate::{Cli, Exit, Failure, Outcome, output, progress::Progress};

#[derive(Args)]
pub struct Arguments {
    /// The workflow's name
    name: String,
    /// Run only these cases. Such a check does not count for the gate
    cases: Vec<String>,
    /// Try this model in every step, beside the present ones
    #[arg(long, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// Try this SKILL.md in place of a skill's own
    #[arg(long, value_name = "NAME=FILE")]
    skill: Vec<String>,
    /// Try a skill's proposal before it is applied
    #[arg(long, value_name = "ID")]
    proposal: Option<String>,
}

pub async fn add_case(cli: &Cli, mut client: Client, run_id: String, name: String) -> Outcome {
    let added = client.add_case(AddCaseRequest { run_id, name }).await?.into_inner();
    let shown = json!({"path": added.path, "expects": added.expectation});
    cli.show(&shown, || format!("Wrote {}. It expects {}.", added.path, added.expectation));
    Ok(Exit::Fine)
}

/// Waits for every case, each of which has its workflow's time limit.
pub async fn run(
    cli: &Cli,
    mut client: Client,
    Arguments { name, cases, model, skill, proposal }: Arguments,
) -> Outcome {
    let mut skills = HashMap::new();
    for given in &skill {
        let (name, file) =
            given.split_once('=').ok_or_else(|| Failure::cannot(format!("write --skill NAME=FILE, not {given}")))?;
        skills.insert(name.to_owned(), text_of(Path::new(file))?);
    }
    if let Some(id) = proposal {
        let found = SkillServiceClient::new(cli.clients()?.channel(Role::Memory))
            .get_proposal(GetProposalRequest { id })
            .await?;
        skills.extend(found.into_inner().proposal.map(|proposal| (proposal.name, proposal.content)));
    }
    let request = StartCheckRequest { name, cases, model: model.unwrap_or_default(), skills };
    let (mut check, mut pause) =
        (client.start_check(request).await?.into_inner().check.unwrap_or_default(), Pause::default());
    let runs = check.cases.len() * if check.baseline_version.is_empty() { 1 } else { 2 };
    let progress = Progress::counting("Running the cases", Some(runs));
    while check.results.len() < runs {
        progress.reach(check.results.len());
        pause.wait().await;
        check = client.get_check(GetCheckRequest { id: check.id }).await?.into_inner().check.unwrap_or_default();
    }
    drop(progress);
    let rows = rows(&check);
    let passed = rows.iter().all(|row| row.now.differences.is_empty());
    let case = |row: &Row| json!({"name": row.now.name, "verdict": row.verdict(), "result": result_json(row.now), "baseline": row.before.map(result_json)});
    let whole = json!({
        "id": check.id, "workflow": check.workflow, "version": check.version, "passed": passed,
        "baselineVersion": Some(&check.baseline_version).filter(|it| !it.is_empty()),
        "cases": rows.iter().map(case).collect::<Value>(),
    });
    cli.show(&whole, || text(&check, &rows));
    Ok(Exit::fine_if(passed))
}

shapes! {
    fn result_json(workflow::CaseResult) {
        run: run_id, valid, differences, reworded_fields, usd: micro_usd in dollars, ms: millis,
    }
}

struct Row<'a> {
    before: Option<&'a CaseResult>,
    now: &'a CaseResult,
}

impl Row<'_> {
    fn verdict(&self) -> &'static str {
        match (self.before.map(|it| it.differences.is_empty()), self.now.differences.is_empty()) {
            (Some(false), true) => "fixed",
            (_, true) => "passed",
            (Some(true), false) => "regressed",
            (_, false) => "failed",
        }
    }
}

fn rows(check: &Check) -> Vec<Row<'_>> {
    let before = |name: &str| check.results.iter().find(|it| it.is_baseline && it.name == name);
    check.results.iter().filter(|it| !it.is_baseline).map(|now| Row { before: before(&now.name), now }).collect()
}

fn text(check: &Check, rows: &[Row]) -> String {
    let line = |row: &Row| {
        let cell = |of: fn(&CaseResult) -> String| {
            row.before.map(|before| format!("{} -> ", of(before))).unwrap_or_default() + &of(row.now)
        };
        [
            row.now.name.clone(),
            if row.now.differences.is_empty() { row.verdict().to_owned() } else { row.verdict().to_uppercase() },
            cell(|it| if it.valid { "yes" } else { "no" }.to_owned()),
            cell(|it| it.differences.len().to_string()),
            cell(|it| it.reworded_fields.to_string()),
            cell(|it| format!("${:.4}", dollars(it.micro_usd))),
            cell(|it| format!("{:.1} s", it.millis as f64 / 1e3)),
        ]
    };
    let table =
        output::table(&["CASE", "VERDICT", "VALID", "DIFFERENCES", "REWORDED", "COST", "TIME"], rows.iter().map(line));
    let failed: Vec<&CaseResult> = rows.iter().map(|row| row.now).filter(|it| !it.differences.is_empty()).collect();
    let details = failed.iter().map(|it| {
        format!("\n\n{} (`guildhall workflow show {}`)\n  {}", it.name, it.run_id, it.differences.join("\n  "))
    });
    let cost = |is_baseline| {
        dollars(check.results.iter().filter(|it| it.is_baseline == is_baseline).map(|it| it.micro_usd).sum())
    };
    let (versions, cost) = match check.baseline_version.as_str() {
        "" => (check.version.clone(), format!("${:.4}", cost(false))),
        baseline => (format!("{baseline} -> {}", check.version), format!("${:.4} -> ${:.4}", cost(true), cost(false))),
    };
    let (passed, all) = (rows.len() - failed.len(), rows.len());
    format!(
        "{} {versions}\n{table}{}\n\n{passed} of {all} cases passed, for {cost}.",
        check.workflow,
        details.collect::<String>()
    )
}
