//! Delegated work: what the agent reported, beside what really changed.

use axum::Form;
use axum::response::Redirect;
use guildhall_domain::Audience;
use guildhall_proto::common::{Cause, Turn};
use guildhall_proto::workflow::task_service_client::TaskServiceClient;
use guildhall_proto::workflow::{
    CancelTaskRequest, GateClass, GetTaskRequest, HandOff, ListTasksRequest, SpawnTaskRequest, TaskAttempt, TaskState,
};
use guildhall_rpc::{Channel, Role};

use super::{Done, names, schedules, turns, workflows};
use crate::fields::Fields;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

pub fn client(visit: &Visit) -> TaskServiceClient<Channel> {
    TaskServiceClient::new(visit.clients.channel(Role::Workflow))
}

pub async fn page(visit: Visit, query: Fields) -> Page {
    let (tasks, workflows, schedules) =
        tokio::join!(tasks(&visit, &query), workflows::all(&visit), schedules::all(&visit, &query));
    let cards = html![card(t!("schedules"), schedules), card(t!("tasks"), tasks), card(t!("workflows"), workflows)];
    let add = html![
        link_as("button", "/work/schedule", t!("add-schedule")),
        link_as("button", "/work/task/new", t!("start-task"))
    ];
    let body = html![group("buttons", add), cards.or(panel(empty(t!("no-work"))))];
    Page::new(t!("work"), body).lead(t!("work-lead")).live()
}

async fn tasks(visit: &Visit, query: &Fields) -> Part {
    let request = ListTasksRequest { page_size: 20, page_token: query.get("page"), open_only: false };
    let page = ask(client(visit).list_tasks(request)).await?;
    let rows = page.tasks.iter().map(|task| {
        let asked = task.hand_off.clone().unwrap_or_default();
        let name = html![asked.label].or(html![asked.goal]).or(html![&task.id]);
        let name =
            html![link_as("subject", &href("/work/task", &[("id", &task.id)]), name), aside(ticked(&task.missing))];
        row![
            name,
            state(task.state()),
            names::agent(visit, &asked.agent_id),
            dollars(task.micro_usd),
            time(task.update_time)
        ]
    });
    let tasks = table([t!("task"), t!("state"), t!("agent"), t!("cost"), t!("time")], rows);
    Ok(html![tasks, pager(query, "page", &page.next_page_token)])
}

pub async fn task(visit: Visit, query: Fields) -> Shown {
    let found = ask(client(&visit).get_task(GetTaskRequest { id: query.get("id") })).await?;
    let task = found.task.unwrap_or_default();
    let asked: HandOff = task.hand_off.clone().unwrap_or_default();
    let about = facts([
        (t!("agent"), html![names::agent(&visit, &asked.agent_id)]),
        (t!("gate"), (asked.gate() != GateClass::Unspecified).then(|| state(asked.gate())).into()),
        (t!("must-change"), list(asked.must_change.iter().map(code))),
        (t!("must-not-touch"), list(asked.must_not_touch.iter().map(code))),
        (t!("checks"), list(asked.checks.iter().map(code))),
        (t!("branch"), code(&task.branch)),
        (t!("cost"), html![dollars(task.micro_usd)]),
        (t!("message"), task.parent.as_ref().map(|turn| turns::message_link(&turn.id)).into()),
        (t!("run"), link(&href("/work/run", &[("id", &task.run_id)]), &task.run_id)),
    ]);
    let is_open = !matches!(task.state(), TaskState::Verified | TaskState::Unverified | TaskState::Cancelled);
    let cancel = form("/work/task").hidden("id", &task.id).buttons([(t!("cancel-the-task"), "", "danger")]);
    let summary = html![
        notice(Tone::Warn, ticked(&task.missing)),
        element("blockquote", "", markdown(&asked.goal)),
        about,
        is_open.then_some(cancel),
        folded(t!("plan"), markdown(&task.plan)),
        folded(t!("delegator-report"), exact(&found.account)),
    ];
    let attempts: Html = task.attempts.iter().zip(1..).map(|(it, number)| attempt(it, number)).collect();
    Ok(Page::new(
        t!("task"),
        html![card(html![html![&asked.label].or(code(&task.id)), state(task.state())], summary), attempts],
    )
    .live())
}

pub async fn new(visit: Visit) -> Page {
    let default = visit.config().default_agent().map_or("", |agent| &agent.id);
    let task = sheet("/work/task/new")
        // A form that is sent twice starts one task.
        .hidden("request", &hex::encode(rand::random::<[u8; 16]>()))
        .select("agent", t!("agent"), names::agents(&visit), default)
        .area("goal", t!("task-goal"), "")
        .lines("files", t!("must-change"), &[])
        .help(t!("task-files-help"))
        .lines("checks", t!("checks"), &[])
        .help(t!("task-checks-help"));
    Page::new(t!("start-task"), panel(task.submit(t!("start-task")))).lead(t!("start-task-lead"))
}

pub async fn start(visit: Visit, Form(fields): Form<Fields>) -> Done {
    let lines = |name| fields.get(name).lines().map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect();
    let (agent_id, request_id) = (fields.get("agent"), format!("console:{}", fields.get("request")));
    // No turn asks for it, so its verdict starts none. It works among the owner's files, on one turn's budget.
    let parent = Turn {
        session_key: format!("agent:{agent_id}:tasks"),
        agent_id,
        audience: Audience::Owner.to_string(),
        cause: Some(Cause { budget_turn_id: request_id.clone(), ..Cause::default() }),
        ..Turn::default()
    };
    let hand_off = HandOff {
        goal: fields.lines("goal"),
        must_change: lines("files"),
        checks: lines("checks"),
        ..HandOff::default()
    };
    let request = SpawnTaskRequest { request_id, parent: Some(parent), hand_off: Some(hand_off) };
    let task = ask(client(&visit).spawn_task(request)).await?.task.unwrap_or_default();
    Ok(Redirect::to(&href("/work/task", &[("id", &task.id)])))
}

pub async fn cancel(visit: Visit, Form(fields): Form<Fields>) -> Done {
    ask(client(&visit).cancel_task(CancelTaskRequest { id: fields.get("id") })).await?;
    Ok(Redirect::to(&href("/work/task", &[("id", &fields.get("id"))])))
}

fn attempt(attempt: &TaskAttempt, number: u32) -> Html {
    let claim = attempt.report.as_ref().map(|report| {
        let claimed = [
            (t!("files-changed"), list(report.changed.iter().map(code))),
            (t!("checks"), list(report.checks.iter().map(code))),
        ];
        html![markdown(&report.summary), facts(claimed)]
    });
    let checks = attempt.checks.iter().map(|check| {
        let name = html![code(&check.command), " ", verdict(Some(check.exit_code == Some(0)))];
        folded(name.clone(), exact(&check.output)).or(name)
    });
    let repositories = || attempt.repositories.iter();
    let commits = repositories().flat_map(|it| &it.new_commits).map(|commit| {
        let pushed = if commit.is_pushed { t!("pushed") } else { t!("not-pushed") };
        html![code(commit.id.get(..10).unwrap_or(&commit.id)), " ", &commit.subject, aside(pushed)]
    });
    let found = facts([
        (t!("files-changed"), turns::changes(&attempt.changes).or(html![t!("none")])),
        (t!("new-commits"), list(commits)),
        (t!("uncommitted"), list(repositories().flat_map(|it| &it.uncommitted).map(code))),
        (t!("checks"), list(checks)),
    ]);
    let differences =
        attempt.differences.iter().map(|it| notice(Tone::Bad, html![ticked(&it.message), aside(&it.code)]));
    let reviews = attempt
        .reviews
        .iter()
        .map(|review| row![html![&review.agent_id, aside(&review.role)], verdict(review.passed), &review.summary]);
    let body = html![
        notice(Tone::Bad, ticked(&attempt.failure)),
        differences.collect::<Html>(),
        columns(html![item(t!("claim"), claim.unwrap_or_else(|| hint(t!("no-report")))), item(t!("facts"), found)]),
        diff(&attempt.diff),
        table([t!("reviewer"), t!("verdict"), t!("reason")], reviews),
    ];
    card(t!("attempt-number", number = number), body)
}

fn verdict(passed: Option<bool>) -> Html {
    match passed {
        Some(true) => badge(Tone::Good, t!("state-passed")),
        Some(false) => badge(Tone::Bad, t!("state-failed")),
        None => badge(Tone::Warn, t!("state-waiting")),
    }
}
