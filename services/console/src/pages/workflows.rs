//! Workflows, their gates, and the schedules.

use axum::Form;
use axum::response::Redirect;
use guildhall_proto::workflow::schedule_service_client::ScheduleServiceClient;
use guildhall_proto::workflow::{
    ListRunsRequest, ListSchedulesRequest, ListWorkflowsRequest, PromoteWorkflowRequest, ReportWorkflowRequest,
    RollBackWorkflowRequest, RunMode, StartRunRequest, VersionReport, Workflow,
};
use guildhall_rpc::Role;

use super::Done;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Fields, Visit, ask};

pub async fn all(visit: &Visit) -> Part {
    let workflows = ask(visit.clients.workflow().list_workflows(ListWorkflowsRequest {})).await?.workflows;
    let rows = workflows.iter().map(|workflow| {
        let name = link_as("subject", &href("/work/workflow", &[("name", &workflow.name)]), &workflow.name);
        let name = html![
            name,
            " ",
            workflow.retired.then(|| badge("retired")),
            aside(&workflow.description),
            notice("bad", ticked(&workflow.problem))
        ];
        row![name, code(&workflow.live_version), code(&workflow.shadow_version)]
    });
    Ok(table(["Workflow", "Live version", "Shadow version"], rows)
        .or(empty("No workflows yet. Add a file to the home's `workflows` folder.")))
}

pub async fn schedules(visit: &Visit, query: &Fields) -> Part {
    let request = ListSchedulesRequest { page_token: query.get("schedules"), ..Default::default() };
    let page = ask(ScheduleServiceClient::new(visit.clients.channel(Role::Workflow)).list_schedules(request)).await?;
    let rows = page.schedules.iter().map(|schedule| {
        let job = schedule.job.clone().unwrap_or_default();
        let when = job.when.unwrap_or_default();
        let paused = (!schedule.paused.is_empty()).then(|| html![badge("paused"), aside(&schedule.paused)]);
        let when = html![code([when.cron, when.every, when.at].concat()), aside(when.tz)];
        row![strong(job.id), job.agent_id, when, html![time(schedule.next_time), paused], count(schedule.failures)]
    });
    let schedules = table(["Schedule", "Agent", "When", "Next", "Failures"], rows);
    Ok(html![
        schedules.or(empty("Nothing is scheduled. `guildhall cron add` adds a job.")),
        pager(query, "schedules", &page.next_page_token)
    ])
}

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let report =
        ask(visit.clients.workflow().report_workflow(ReportWorkflowRequest { name: query.get("name") })).await?;
    let workflow = report.workflow.unwrap_or_default();
    let runs = runs(&visit, &query).await;
    let start = form("/work/workflow").hidden("name", &workflow.name);
    let start = start.buttons(&[("Test, without delivering", "test", ""), ("Run now", "run", "")]);
    let gates: Html = report.versions.iter().map(|version| gate(&workflow, version)).collect();
    let body = html![
        element("p", "hint", &workflow.description),
        notice("bad", ticked(&workflow.problem)),
        columns(gates),
        card("Runs", html![runs, start]),
    ];
    Ok(Page::named(&workflow.name, body).live())
}

fn gate(workflow: &Workflow, version: &VersionReport) -> Html {
    let (met, all) = (version.gate.iter().filter(|line| line.passed).count(), version.gate.len());
    let lines = version.gate.iter().map(|line| {
        row![&line.name, &line.needed, &line.measured, badge(if line.passed { "passed" } else { "not met" })]
    });
    let measures = facts([
        ("Accepted runs", html![format!("{} / {}", version.accepted_runs, version.runs)]),
        ("Cost of each", html![version.micro_usd_per_accepted.map(dollars).unwrap_or_default()]),
        ("Evidence", version.evidence_coverage.map(|share| count(format!("{:.0}%", share * 100.0))).into()),
        ("Retries", count(version.retries)),
    ]);
    let change = form("/work/workflow").hidden("name", &workflow.name);
    let change = match version.mode() {
        RunMode::Shadow if version.passed => change.buttons(&[("Promote", "promote", "primary")]),
        RunMode::Shadow => {
            change.text("reason", "Reason to override the gate", "").buttons(&[("Promote", "promote", "")])
        }
        _ if workflow.earlier_versions.is_empty() => Html::default(),
        _ => change.buttons(&[("Roll back", "back", "danger")]),
    };
    let progress = meter(met as f64, all as f64, format!("{met} / {all}"));
    let title = html![t("Gate"), state(version.mode()), code(&version.version)];
    titled(title, html![progress, table(["Limit", "Needed", "Measured", "State"], lines), measures, change])
}

async fn runs(visit: &Visit, query: &Fields) -> Part {
    let request = ListRunsRequest { name: query.get("name"), page_size: 20, page_token: query.get("page") };
    let page = ask(visit.clients.workflow().list_runs(request)).await?;
    let rows = page.runs.iter().map(|run| {
        let name =
            html![link_as("subject", &href("/work/run", &[("id", &run.id)]), &run.id), aside(ticked(&run.failure))];
        let corrected = run.correction.as_ref().map(|it| badge(if it.rejected { "rejected" } else { "corrected" }));
        let cost = run.measures.as_ref().map_or(0, |measures| measures.micro_usd);
        row![name, html![state(run.state()), " ", corrected], state(run.mode()), dollars(cost), time(run.due_time)]
    });
    let runs =
        table(["Run", "State", "Mode", "Cost", "Time"], rows).or(empty("It has not run yet. Start with a test."));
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
