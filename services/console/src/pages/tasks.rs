//! Delegated work: what was claimed, beside what is so.

use axum::Form;
use axum::response::Redirect;
use guildhall_proto::workflow::task_service_client::TaskServiceClient;
use guildhall_proto::workflow::{
    CancelTaskRequest, GateClass, GetTaskRequest, HandOff, ListTasksRequest, TaskAttempt, TaskState,
};
use guildhall_rpc::{Channel, Role};

use super::{Done, turns, workflows};
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Fields, Visit, ask};

fn client(visit: &Visit) -> TaskServiceClient<Channel> {
    TaskServiceClient::new(visit.clients.channel(Role::Workflow))
}

pub async fn page(visit: Visit, query: Fields) -> Page {
    let (tasks, workflows, schedules) =
        tokio::join!(tasks(&visit, &query), workflows::all(&visit), workflows::schedules(&visit, &query));
    let body = html![card("Tasks", tasks), card("Workflows", workflows), card("Schedules", schedules)];
    Page::new("Work", body).lead("Work counts as done only when the facts bear it out.").live()
}

async fn tasks(visit: &Visit, query: &Fields) -> Part {
    let request = ListTasksRequest { page_size: 20, page_token: query.get("page"), open_only: false };
    let page = ask(client(visit).list_tasks(request)).await?;
    let rows = page.tasks.iter().map(|task| {
        let asked = task.hand_off.clone().unwrap_or_default();
        let name = html![asked.label].or(html![asked.goal]).or(html![&task.id]);
        let name =
            html![link_as("subject", &href("/work/task", &[("id", &task.id)]), name), aside(ticked(&task.missing))];
        row![name, state(task.state()), asked.agent_id, dollars(task.micro_usd), time(task.update_time)]
    });
    let tasks = table(["Task", "State", "Agent", "Cost", "Time"], rows);
    Ok(html![
        tasks.or(empty("No tasks yet. An agent that holds `sessions_spawn` can hand work to another.")),
        pager(query, "page", &page.next_page_token)
    ])
}

pub async fn task(visit: Visit, query: Fields) -> Shown {
    let found = ask(client(&visit).get_task(GetTaskRequest { id: query.get("id") })).await?;
    let task = found.task.unwrap_or_default();
    let asked: HandOff = task.hand_off.clone().unwrap_or_default();
    let about = facts([
        ("Agent", html![&asked.agent_id]),
        ("Gate", (asked.gate() != GateClass::Unspecified).then(|| state(asked.gate())).into()),
        ("Must change", list(asked.must_change.iter().map(code))),
        ("Must not touch", list(asked.must_not_touch.iter().map(code))),
        ("Checks", list(asked.checks.iter().map(code))),
        ("Branch", code(&task.branch)),
        ("Cost", html![dollars(task.micro_usd)]),
        ("Message", task.parent.as_ref().map(|turn| turns::message_link(&turn.id)).into()),
        ("Run", link(&href("/work/run", &[("id", &task.run_id)]), &task.run_id)),
    ]);
    let is_open = !matches!(task.state(), TaskState::Verified | TaskState::Unverified | TaskState::Cancelled);
    let cancel = form("/work/task").hidden("id", &task.id).buttons(&[("Cancel the task", "", "danger")]);
    let summary = html![
        notice("warn", ticked(&task.missing)),
        element("blockquote", "", markdown(&asked.goal)),
        about,
        is_open.then_some(cancel),
        folded(t("Plan"), markdown(&task.plan)),
        folded(t("What the delegator is told"), exact(&found.account)),
    ];
    let attempts: Html = task.attempts.iter().zip(1..).map(|(it, number)| attempt(it, number)).collect();
    Ok(Page::new("Task", html![titled(html![code(&task.id), state(task.state())], summary), attempts]).live())
}

pub async fn cancel(visit: Visit, Form(fields): Form<Fields>) -> Done {
    ask(client(&visit).cancel_task(CancelTaskRequest { id: fields.get("id") })).await?;
    Ok(Redirect::to(&href("/work/task", &[("id", &fields.get("id"))])))
}

fn attempt(attempt: &TaskAttempt, number: u32) -> Html {
    let claim = attempt.report.as_ref().map(|report| {
        let claimed = [
            ("Files changed", list(report.changed.iter().map(code))),
            ("Checks", list(report.checks.iter().map(code))),
        ];
        html![markdown(&report.summary), facts(claimed)]
    });
    let checks = attempt.checks.iter().map(|check| {
        let name =
            html![code(&check.command), " ", badge(if check.exit_code == Some(0) { "passed" } else { "failed" })];
        folded(name.clone(), exact(&check.output)).or(name)
    });
    let repositories = || attempt.repositories.iter();
    let commits = repositories().flat_map(|it| &it.new_commits).map(|commit| {
        let pushed = t(if commit.is_pushed { "Pushed" } else { "Not pushed" });
        html![code(commit.id.get(..10).unwrap_or(&commit.id)), " ", &commit.subject, aside(pushed)]
    });
    let found = facts([
        ("Files changed", turns::changes(&attempt.changes).or(html![t("None")])),
        ("New commits", list(commits)),
        ("Uncommitted", list(repositories().flat_map(|it| &it.uncommitted).map(code))),
        ("Checks", list(checks)),
    ]);
    let differences =
        attempt.differences.iter().map(|it| notice("bad", html![strong(&it.code), " ", ticked(&it.message)]));
    let reviews = attempt.reviews.iter().map(|review| {
        let verdict = review.passed.map_or("waiting", |passed| if passed { "passed" } else { "failed" });
        row![html![&review.agent_id, aside(&review.role)], badge(verdict), &review.summary]
    });
    let body = html![
        notice("bad", ticked(&attempt.failure)),
        differences.collect::<Html>(),
        columns(html![
            item(t("The claim"), claim.unwrap_or_else(|| hint("The agent made no report."))),
            item(t("The facts"), found)
        ]),
        diff(&attempt.diff),
        table(["Reviewer", "Verdict", "Reason"], reviews),
    ];
    titled(format!("{} {number}", t("Attempt")), body)
}
