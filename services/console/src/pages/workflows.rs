//! Workflows and their gates.

use axum::Form;
use axum::response::Redirect;
use guildhall_proto::workflow::{
    ListRunsRequest, ListWorkflowsRequest, PromoteWorkflowRequest, ReportWorkflowRequest, RollBackWorkflowRequest,
    RunMode, StartRunRequest, VersionReport, Workflow,
};

use super::Done;
use super::runs::correction_badge;
use crate::fields::Fields;
use crate::reader::{t, translate};
use crate::ui::*;
use crate::visit::{Visit, ask};

pub async fn all(visit: &Visit) -> Part {
    let workflows = ask(visit.clients.workflow().list_workflows(ListWorkflowsRequest {})).await?.workflows;
    let rows = workflows.iter().map(|workflow| {
        let name = link_as("subject", &href("/work/workflow", &[("name", &workflow.name)]), &workflow.name);
        let name = html![
            name,
            " ",
            workflow.retired.then(|| badge(Tone::Plain, t!("state-retired"))),
            aside(&workflow.description),
            notice(Tone::Bad, ticked(&workflow.problem))
        ];
        row![name, code(&workflow.live_version), code(&workflow.shadow_version)]
    });
    Ok(table([t!("workflow"), t!("live-version"), t!("shadow-version")], rows))
}

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let report =
        ask(visit.clients.workflow().report_workflow(ReportWorkflowRequest { name: query.get("name") })).await?;
    let workflow = report.workflow.unwrap_or_default();
    let runs = runs(&visit, &query).await;
    let start = form("/work/workflow").hidden("name", &workflow.name);
    let start = start.buttons([(t!("test-run"), "test", ""), (t!("run-now"), "run", "")]);
    let gates: Html = report.versions.iter().map(|version| gate(&workflow, version)).collect();
    let body = html![
        element("p", "hint", &workflow.description),
        notice(Tone::Bad, ticked(&workflow.problem)),
        columns(gates),
        card(t!("runs"), html![runs, start]),
    ];
    Ok(Page::new(&workflow.name, body).live())
}

fn gate(workflow: &Workflow, version: &VersionReport) -> Html {
    let (met, all) = (version.gate.iter().filter(|line| line.passed).count(), version.gate.len());
    let lines = version.gate.iter().map(|line| {
        let verdict =
            if line.passed { badge(Tone::Good, t!("state-passed")) } else { badge(Tone::Bad, t!("state-not-met")) };
        row![translate("criterion", &line.name.to_lowercase()), &line.needed, &line.measured, verdict]
    });
    let measures = facts([
        (t!("accepted-runs"), html![format!("{} / {}", version.accepted_runs, version.runs)]),
        (t!("cost-per-run"), html![version.micro_usd_per_accepted.map(dollars).unwrap_or_default()]),
        (t!("evidence"), version.evidence_coverage.map(|share| count(format!("{:.0}%", share * 100.0))).into()),
        (t!("retries"), count(version.retries)),
    ]);
    let change = form("/work/workflow").hidden("name", &workflow.name);
    let change = match version.mode() {
        RunMode::Shadow if version.passed => change.buttons([(t!("promote"), "promote", "primary")]),
        RunMode::Shadow => change.text("reason", t!("override-reason"), "").buttons([(t!("promote"), "promote", "")]),
        _ if workflow.earlier_versions.is_empty() => Html::default(),
        _ => change.buttons([(t!("roll-back"), "back", "danger")]),
    };
    let progress = meter(met as f64, all as f64, format!("{met} / {all}"));
    let title = html![t!("gate"), state(version.mode()), code(&version.version)];
    card(
        title,
        html![progress, table([t!("criterion"), t!("required"), t!("measured"), t!("state")], lines), measures, change],
    )
}

async fn runs(visit: &Visit, query: &Fields) -> Part {
    let request = ListRunsRequest { name: query.get("name"), page_size: 20, page_token: query.get("page") };
    let page = ask(visit.clients.workflow().list_runs(request)).await?;
    let rows = page.runs.iter().map(|run| {
        let name =
            html![link_as("subject", &href("/work/run", &[("id", &run.id)]), &run.id), aside(ticked(&run.failure))];
        let corrected = run.correction.as_ref().map(correction_badge);
        let cost = run.measures.as_ref().map_or(0, |measures| measures.micro_usd);
        row![name, html![state(run.state()), " ", corrected], state(run.mode()), dollars(cost), time(run.due_time)]
    });
    let runs = table([t!("run"), t!("state"), t!("mode"), t!("cost"), t!("time")], rows).or(empty(t!("no-runs")));
    Ok(html![runs, pager(query, "page", &page.next_page_token)])
}

pub async fn act(visit: Visit, Form(fields): Form<Fields>) -> Done {
    let (name, mut workflows) = (fields.get("name"), visit.clients.workflow());
    let page = href("/work/workflow", &[("name", &name)]);
    match fields.get("choice").as_str() {
        "promote" => {
            ask(workflows.promote_workflow(PromoteWorkflowRequest { name, override_reason: fields.get("reason") }))
                .await?;
        }
        "back" => {
            ask(workflows.roll_back_workflow(RollBackWorkflowRequest { name })).await?;
        }
        choice => {
            let mode = if choice == "run" { RunMode::Unspecified } else { RunMode::Test };
            let request = StartRunRequest { name, mode: mode.into(), ..Default::default() };
            let run = ask(workflows.start_run(request)).await?.run.unwrap_or_default();
            return Ok(Redirect::to(&href("/work/run", &[("id", &run.id)])));
        }
    }
    Ok(Redirect::to(&page))
}
