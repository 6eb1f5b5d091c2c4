//! Schedules: the list, and one schedule with its runs, its buttons and its form.

mod timing;

use axum::Form;
use axum::response::{IntoResponse, Redirect, Response};
use guildhall_config::{BotAccount, WILDCARD};
use guildhall_proto::workflow::schedule_service_client::ScheduleServiceClient;
use guildhall_proto::workflow::{
    FireScheduleRequest, GetScheduleRequest, Job, ListScheduleRunsRequest, ListSchedulesRequest, PauseScheduleRequest,
    PutScheduleRequest, RemoveScheduleRequest, Schedule, When,
};
use guildhall_rpc::{Channel, Role};
use serde_json::Value;
use tonic::Status;

use super::settings::draft::Draft;
use super::settings::review;
use super::{names, saved};
use crate::fields::Fields;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

/// Why the service says that a schedule is paused, when a person paused it.
const BY_REQUEST: &str = "by request";

fn client(visit: &Visit) -> ScheduleServiceClient<Channel> {
    ScheduleServiceClient::new(visit.clients.channel(Role::Workflow))
}

fn address(id: &str) -> String {
    href("/work/schedule", &[("id", id)])
}

fn next_run(schedule: &Schedule) -> Html {
    match schedule.paused.as_str() {
        "" => time(schedule.next_time).or(html![t!("no-more-runs")]),
        BY_REQUEST => badge(Tone::Warn, t!("state-paused")),
        why => html![badge(Tone::Warn, t!("state-paused")), aside(ticked(why))],
    }
}

pub async fn all(visit: &Visit, query: &Fields) -> Part {
    let request = ListSchedulesRequest { page_token: query.get("schedules"), ..Default::default() };
    let page = ask(client(visit).list_schedules(request)).await?;
    let rows = page.schedules.iter().map(|schedule| {
        let job = schedule.job.clone().unwrap_or_default();
        row![
            link_as("subject", &address(&job.id), &job.id),
            names::agent(visit, &job.agent_id),
            timing::words(&job.when.unwrap_or_default()),
            next_run(schedule),
            (schedule.failures > 0).then(|| count(schedule.failures))
        ]
    });
    let schedules = table([t!("schedule"), t!("agent"), t!("when"), t!("next-run"), t!("failures")], rows);
    Ok(html![schedules, pager(query, "schedules", &page.next_page_token)])
}

async fn get(visit: &Visit, id: String) -> Result<Schedule, Status> {
    Ok(ask(client(visit).get_schedule(GetScheduleRequest { id })).await?.schedule.unwrap_or_default())
}

/// The keys that lead to one of a job's settings, if `cron.jobs` declares it.
fn declared<'a>(id: &'a str, key: &'a str) -> [&'a str; 4] {
    ["cron", "jobs", id, key]
}

/// The job as its form shows it. `None` for a heartbeat or a workflow's schedule, which is set where it is declared.
fn editable(visit: &Visit, job: &Job) -> Option<Job> {
    if !job.declared {
        return Some(job.clone());
    }
    let draft = Draft::of(visit);
    let text = |key| draft.text(&declared(&job.id, key));
    let when = When { cron: text("cron"), every: text("every"), at: text("at"), tz: text("tz"), skip_missed: false };
    let written = Job { message: text("message"), when: Some(when), ..job.clone() };
    Some(written).filter(|_| !text("id").is_empty())
}

pub async fn page(visit: Visit, query: Fields) -> Shown {
    if !query.has("id") {
        let agent_id = visit.config().default_agent().map(|agent| agent.id.clone()).unwrap_or_default();
        let new = sheet("/work/schedule").text("name", t!("name"), "").required().help(t!("schedule-name-help"));
        let new = job_fields(new, &visit, &Job { agent_id, deliver: "owner".to_owned(), ..Job::default() });
        return Ok(Page::new(t!("add-schedule"), panel(new.submit(t!("add-schedule")))));
    }
    let (schedule, runs) = tokio::join!(get(&visit, query.get("id")), runs(&visit, &query));
    let schedule = schedule?;
    let job = schedule.job.clone().unwrap_or_default();
    let about = facts([
        (t!("agent"), html![names::agent(&visit, &job.agent_id)]),
        (t!("when"), timing::words(&job.when.clone().unwrap_or_default())),
        (t!("next-run"), next_run(&schedule)),
        (t!("workflow"), link(&href("/work/workflow", &[("name", &job.workflow)]), &job.workflow)),
    ]);
    let pause = if schedule.paused.is_empty() { (t!("pause"), "pause", "") } else { (t!("resume"), "resume", "") };
    let buttons = form("/work/schedule/act").hidden("id", &job.id).buttons([(t!("run-now"), "run", ""), pause]);
    let edit = editable(&visit, &job).map(|job| {
        let edit = job_fields(sheet("/work/schedule").hidden("id", &job.id), &visit, &job).tracked();
        let save = if job.declared { t!("review-change") } else { t!("save") };
        edit.buttons([(save, "save", "primary"), (t!("remove-schedule"), "remove", "danger")])
    });
    let edit = edit.unwrap_or_else(|| hint(t!("schedule-set-elsewhere")));
    Ok(Page::new(&job.id, html![panel(html![about, buttons]), card(t!("runs"), runs), card(t!("edit"), edit)]).live())
}

async fn runs(visit: &Visit, query: &Fields) -> Part {
    let request = ListScheduleRunsRequest { id: query.get("id"), page_size: 5, page_token: query.get("page") };
    let page = ask(client(visit).list_schedule_runs(request)).await?;
    let rows = page.runs.iter().map(|run| {
        let cost = (run.micro_usd > 0).then(|| count(dollars(run.micro_usd)));
        row![time(run.due_time), state(run.state()), markdown(&run.detail), cost]
    });
    let runs = table([t!("time"), t!("state"), t!("result"), t!("cost")], rows);
    Ok(html![runs, pager(query, "page", &page.next_page_token)])
}

fn job_fields(mut form: FormView, visit: &Visit, job: &Job) -> FormView {
    // A job that an agent made keeps the agent, the limits and the conversation of whoever asked for it.
    let is_own = job.maker.is_none();
    if is_own && visit.config().agents.list.len() > 1 {
        form = form.select("agent", t!("agent"), names::agents(visit), &job.agent_id);
    }
    form = timing::fields(
        form.area("message", t!("schedule-message"), &job.message),
        &job.when.clone().unwrap_or_default(),
    );
    if !is_own || job.address.is_some() {
        return form;
    }
    let (config, rooms) = (visit.config(), rooms(visit));
    let places = [("owner", t!("to-owners")), ("none", t!("to-nobody"))].into_iter();
    let places = places.chain(config.cron.targets.keys().map(|name| (name.as_str(), name.clone())));
    let places = places.chain(rooms.iter().map(|(target, name)| (target.as_str(), name.clone())));
    let chosen = if job.deliver.is_empty() { "owner" } else { &job.deliver };
    form.select("deliver", t!("send-result-to"), places.collect(), &visit.snapshot.document.conceal(chosen))
}

/// The rooms that the config lists, each as a target of delivery and by name.
fn rooms(visit: &Visit) -> Vec<(String, String)> {
    let of_bot = |bot: &BotAccount| {
        let (name, in_servers) = (bot.platform.name, bot.rooms.values().flat_map(|server| server.children.keys()));
        let ids: Vec<&String> =
            if bot.platform.has_servers() { in_servers.collect() } else { bot.rooms.keys().collect() };
        let ids = ids.into_iter().filter(|id| *id != WILDCARD);
        ids.map(|id| (format!("{name}:channel:{id}"), names::room(&format!("{name}:{id}")))).collect::<Vec<_>>()
    };
    let mut rooms: Vec<_> = visit.config().channels.accounts_with_distinct_rooms().flat_map(of_bot).collect();
    rooms.sort();
    rooms.dedup();
    rooms
}

pub async fn save(visit: Visit, Form(fields): Form<Fields>) -> Result<Response, Problem> {
    if !fields.has("id") {
        let job = Job {
            id: fields.get("name"),
            agent_id: fields.get("agent"),
            when: Some(timing::read(&fields)?),
            message: fields.lines("message"),
            deliver: fields.get("deliver"),
            ..Job::default()
        };
        ask(client(&visit).put_schedule(PutScheduleRequest { job: Some(job), replace: false })).await?;
        return Ok(saved(&address(&fields.get("name"))).into_response());
    }
    let schedule = get(&visit, fields.get("id")).await?;
    let job = schedule.job.clone().unwrap_or_default();
    if job.declared {
        return Ok(patch(&visit, &job.id, &fields).await?.into_response());
    }
    if fields.get("choice") == "remove" {
        let remove = form("/work/schedule/act").hidden("id", &job.id).buttons([(t!("remove"), "remove", "danger")]);
        let question = html![group("", strong(&job.id)), element("blockquote", "", &job.message), remove];
        return Ok(Page::review(t!("remove-schedule"), question).into_response());
    }
    let (id, job) = (job.id.clone(), Some(edited(job, &fields)?));
    ask(client(&visit).put_schedule(PutScheduleRequest { job, replace: true })).await?;
    // The service starts a job that was replaced, and an edit must not.
    if !schedule.paused.is_empty() {
        ask(client(&visit).pause_schedule(PauseScheduleRequest { id: id.clone(), paused: true })).await?;
    }
    Ok(saved(&address(&id)).into_response())
}

fn edited(mut job: Job, fields: &Fields) -> Result<Job, Status> {
    if timing::is_changed(fields) {
        job.when = Some(When { skip_missed: job.when.is_some_and(|when| when.skip_missed), ..timing::read(fields)? });
    }
    if let Some(deliver) = fields.changed("deliver") {
        // Its new readers must not get what it reads in the former ones' files.
        (job.deliver, job.audience) = (deliver, String::new());
    }
    job.agent_id = fields.changed("agent").unwrap_or(job.agent_id);
    job.message = fields.changed("message").unwrap_or(job.message);
    Ok(job)
}

/// A job that the config declares is changed there.
async fn patch(visit: &Visit, id: &str, fields: &Fields) -> Shown {
    let mut draft = Draft::of(visit);
    if fields.get("choice") == "remove" {
        draft.set(&["cron", "jobs", id], Value::Null);
        return review::of_patch(visit, draft.into_patch(), "/work").await;
    }
    for (name, key) in [("agent", "agentId"), ("message", "message"), ("deliver", "deliver")] {
        draft.take_text(fields, name, &declared(id, key));
    }
    if timing::is_changed(fields) {
        let When { cron, every, at, tz, .. } = timing::read(fields)?;
        for (key, text) in [("cron", cron), ("every", every), ("at", at), ("tz", tz)] {
            draft.set_text(&declared(id, key), &text);
        }
    }
    review::of_patch(visit, draft.into_patch(), &address(id)).await
}

pub async fn act(visit: Visit, Form(fields): Form<Fields>) -> super::Done {
    let (id, mut schedules) = (fields.get("id"), client(&visit));
    let page = address(&id);
    match fields.get("choice").as_str() {
        "run" => drop(ask(schedules.fire_schedule(FireScheduleRequest { id })).await?),
        "remove" => {
            ask(schedules.remove_schedule(RemoveScheduleRequest { id })).await?;
            return Ok(saved("/work"));
        }
        choice => drop(ask(schedules.pause_schedule(PauseScheduleRequest { id, paused: choice != "resume" })).await?),
    }
    Ok(Redirect::to(&page))
}
