//! `cron`: an agent's own jobs. Each keeps the audience, the reply address and the limits of the turn that made it.

use guildhall_policy::audiences::may_manage_schedule;
use guildhall_policy::tier_of;
use guildhall_proto::common::{Address, Outbound, Provenance, Receipt, Turn};
use guildhall_proto::workflow::schedule_service_client::ScheduleServiceClient;
use guildhall_proto::workflow::*;
use guildhall_rpc::{Channel, Role};
use guildhall_store::Commit;
use guildhall_text::first_bytes;
use guildhall_text::say;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::Call;
use crate::provenance::{Origins, marks};
use crate::text;
use crate::tool::{Occasion, Output, Plan, Tool, ToolError};

const RUNS_SHOWN: u32 = 10;
/// An agent has at most 100 jobs, so one page holds them.
const PAGE: u32 = 200;

pub struct Cron;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Args {
    action: Action,
    /// For add
    job: Option<Draft>,
    job_id: Option<String>,
    /// For update
    patch: Option<Draft>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Status,
    List,
    Add,
    Update,
    Remove,
    Run,
    Runs,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Draft {
    name: Option<String>,
    schedule: Option<Timing>,
    /// main continues this conversation. Default: isolated
    session_target: Option<Session>,
    payload: Option<Payload>,
    delivery: Option<Delivery>,
    enabled: Option<bool>,
}

/// One of expr, everyMs and at
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Timing {
    /// Cron expression
    expr: Option<String>,
    every_ms: Option<u64>,
    /// ISO 8601, once
    at: Option<String>,
    /// Default: the team's
    tz: Option<String>,
}

#[derive(PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Session {
    Main,
    Isolated,
}

#[derive(Deserialize, JsonSchema)]
struct Payload {
    /// What you will be told, with all that you need: you will not see this conversation
    message: Option<String>,
    /// The same as message
    text: Option<String>,
    model: Option<String>,
}

/// The reply is posted in this conversation
#[derive(Deserialize, JsonSchema)]
struct Delivery {
    mode: Option<Mode>,
    #[schemars(skip)]
    to: Option<Value>,
}

#[derive(PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Announce,
    None,
}

impl Tool for Cron {
    type Args = Args;
    const NAME: &str = "cron";
    const DESCRIPTION: &str = "Schedule reminders and recurring work for yourself, when an owner asks.";
    const ALIASES: &[(&str, &str)] = &[("id", "jobId")];
    const IGNORED: &[&str] = &["includeDisabled", "mode"];

    fn suits(occasion: Occasion) -> bool {
        occasion.is_from_owner
    }

    /// A scheduled turn has no owner as its sender, so no job can make another.
    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        if !call.turn.sender_is_owner {
            return Err(ToolError::refused("cron is only for a message from an owner"));
        }
        if args.job.iter().chain(&args.patch).flat_map(|draft| &draft.delivery).any(|delivery| delivery.to.is_some()) {
            return Err(ToolError::refused("a job's reply comes to this conversation; leave out delivery.to"));
        }
        let only_looks = matches!(args.action, Action::Status | Action::List | Action::Runs);
        Ok(if only_looks || is_plainly_asked(call, args) { Plan::harmless() } else { Plan::default() })
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        let client = ScheduleServiceClient::new(call.clients().channel(Role::Workflow));
        let mut jobs = Jobs { call, client, seen_mark: None };
        let id = args.job_id.as_deref();
        let answer = match args.action {
            Action::Status | Action::List => jobs.list().await?.iter().map(described).collect(),
            Action::Add => jobs.put(new_job(call, args.job.as_ref()), args.job.unwrap_or_default(), false).await?,
            Action::Update => {
                let job = jobs.find(id).await?;
                jobs.put(job, args.patch.unwrap_or_default(), true).await?
            }
            Action::Remove => {
                let id = jobs.find(id).await?.id;
                jobs.client.remove_schedule(RemoveScheduleRequest { id: id.clone() }).await?;
                json!({"removed": id})
            }
            Action::Run => {
                let id = jobs.find(id).await?.id;
                ran(&jobs.client.fire_schedule(FireScheduleRequest { id }).await?.into_inner().run.unwrap_or_default())
            }
            Action::Runs => {
                let request = ListScheduleRunsRequest {
                    id: jobs.find(id).await?.id,
                    page_size: RUNS_SHOWN,
                    ..Default::default()
                };
                jobs.client.list_schedule_runs(request).await?.into_inner().runs.iter().map(ran).collect()
            }
        };
        let mark = jobs.seen_mark.map(|it| Provenance { exposed_by: it.exposed_by, ..Provenance::default() });
        Ok(Output { receipt: Receipt { provenance: mark, ..Receipt::default() }, ..Output::text(answer.to_string()) })
    }
}

/// Whether a change needs no approval, unless the config gives the tool a tier. Outside text could have asked for it
/// too, so with any in view this holds only for a new job that posts here, on the agent's own model.
fn is_plainly_asked(call: &Call, args: &Args) -> bool {
    let mode = args.job.as_ref().and_then(|job| job.delivery.as_ref()?.mode.as_ref());
    let model = args.job.as_ref().and_then(|job| job.payload.as_ref()?.model.as_ref());
    let is_in_sight = args.action == Action::Add && mode != Some(&Mode::None) && model.is_none_or(String::is_empty);
    let has_own_tier = tier_of(call.config(), call.agent(), Cron::NAME).1.is_some();
    // A script that calls `guildhall chat` would never show the line that announces such a job.
    let is_announced = is_in_sight && call.turn.reply_address.is_some();
    let can_post_here = call.turn.reply_address.is_some() || call.turn.is_shown_in_chat();
    can_post_here && !has_own_tier && (is_announced || Origins::of(call).exposed_by().is_none())
}

/// A job can stay silent at every run. So code says that a repeating one was made, if outside text may have asked for it.
async fn announce(call: &Call, job: &Job) -> Result<(), ToolError> {
    let when = job.when.as_ref().filter(|when| when.at.is_empty()).map(|when| format!("{}{}", when.cron, when.every));
    let Some(when) = when.filter(|_| call.turn.reply_address.is_some() && Origins::of(call).exposed_by().is_some())
    else {
        return Ok(());
    };
    let text =
        say!(call.config().language_for(call.turn.sender.as_ref()), "repeating-job-made", id = job.id, when = when);
    let post = Outbound { id: call.id.clone(), address: call.turn.reply_address.clone(), text, ..Outbound::default() };
    let mut commit = Commit::new();
    commit.answer_with(&post, call.turn.chat_session_id());
    commit.run(call.store()).await.map_err(|error| ToolError::Unknown(error.to_string()))
}

struct Jobs<'a> {
    call: &'a Call,
    client: ScheduleServiceClient<Channel>,
    /// The mark of a job whose message the result may show.
    seen_mark: Option<Provenance>,
}

impl Jobs<'_> {
    /// The agent's jobs that this audience may know of.
    async fn list(&mut self) -> Result<Vec<Schedule>, ToolError> {
        let request = ListSchedulesRequest { prefix: prefix(self.call), page_size: PAGE, ..Default::default() };
        let mut schedules = self.client.list_schedules(request).await?.into_inner().schedules;
        let (config, audience) = (self.call.config(), &self.call.audience);
        let is_visible = |job: &Job| job.audience.parse().is_ok_and(|it| may_manage_schedule(config, audience, &it));
        schedules.retain(|schedule| schedule.job.as_ref().is_some_and(is_visible));
        self.seen_mark =
            schedules.iter().find_map(|schedule| schedule.job.as_ref()?.maker.as_ref()?.provenance.clone());
        Ok(schedules)
    }

    async fn find(&mut self, id: Option<&str>) -> Result<Job, ToolError> {
        let id = id.ok_or_else(|| ToolError::refused("this action needs jobId"))?;
        let whole = format!("{}{id}", prefix(self.call));
        let found = self.list().await?.into_iter().filter_map(|it| it.job).find(|job| job.id == id || job.id == whole);
        found.ok_or_else(|| ToolError::failed(format!("you have no job {id:?} here; the action list shows them")))
    }

    async fn put(&mut self, mut job: Job, draft: Draft, replace: bool) -> Result<Value, ToolError> {
        if let Some(Timing { expr, every_ms, at, tz }) = draft.schedule {
            let every = every_ms.map(|millis| format!("{}s", millis / 1000));
            let [cron, every, at, tz] = [expr, every, at, tz].map(Option::unwrap_or_default);
            job.when = Some(When { cron, every, at, tz, skip_missed: false });
        }
        if let Some(Payload { message, text, model }) = draft.payload {
            if let Some(message) = message.or(text) {
                let mark = marks::needs_mark(self.call, "").then(|| marks::new_mark(self.call, "a schedule"));
                (job.message, job.maker.get_or_insert_default().provenance) = (message, mark);
            }
            job.model = model.unwrap_or(job.model);
        }
        job.main_session = draft.session_target.map_or(job.main_session, |session| session == Session::Main);
        match draft.delivery.and_then(|delivery| delivery.mode) {
            Some(Mode::None) => {
                (job.address, job.deliver) = (None, "none".to_owned());
                job.maker.iter_mut().for_each(|maker| maker.chat_session_key.clear());
            }
            Some(Mode::Announce) if job.audience == self.call.turn.audience => deliver_here(self.call, &mut job),
            _ => {}
        }
        let id = job.id.clone();
        let mut schedule = self
            .client
            .put_schedule(PutScheduleRequest { job: Some(job.clone()), replace })
            .await?
            .into_inner()
            .schedule;
        if !replace {
            announce(self.call, &job).await?;
        }
        if let Some(enabled) = draft.enabled {
            schedule =
                self.client.pause_schedule(PauseScheduleRequest { id, paused: !enabled }).await?.into_inner().schedule;
        }
        Ok(described(&schedule.unwrap_or_default()))
    }
}

fn prefix(call: &Call) -> String {
    format!("{}/", call.turn.agent_id)
}

fn new_job(call: &Call, draft: Option<&Draft>) -> Job {
    let name = draft.and_then(|draft| draft.name.as_deref()).unwrap_or_default().to_lowercase();
    let words: Vec<&str> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = if words.is_empty() { text::sha256(&call.id).chars().take(8).collect() } else { words.join("-") };
    let Turn { id, channel, sender, session_key, room_config_path, tool_limit, .. } = call.turn.clone();
    let mut job = Job {
        id: format!("{}{}", prefix(call), name.chars().take(64).collect::<String>()),
        agent_id: call.turn.agent_id.clone(),
        audience: call.turn.audience.clone(),
        maker: Some(Turn { id, channel, sender, session_key, room_config_path, tool_limit, ..Turn::default() }),
        ..Job::default()
    };
    deliver_here(call, &mut job);
    job
}

/// An API caller has no address: an owner then hears by notice, and anyone else's reply stays in its session.
/// A conversation in the console or a terminal shows the reply as well.
fn deliver_here(call: &Call, job: &mut Job) {
    job.maker.iter_mut().for_each(|maker| maker.chat_session_key.clone_from(&call.turn.chat_session_key));
    let address = call.turn.reply_address.clone();
    job.address =
        address.map(|address| Address { reply_to_id: String::new(), new_thread_name: String::new(), ..address });
    job.deliver = match (&job.address, call.config().is_for_an_owner(&call.audience)) {
        (Some(_), _) => "",
        (None, true) => "owner",
        (None, false) => "none",
    }
    .to_owned();
}

fn time(time: Option<guildhall_proto::Timestamp>) -> Value {
    time.map(|time| guildhall_proto::Timestamp { nanos: 0, ..time }.to_string()).into()
}

fn described(schedule: &Schedule) -> Value {
    let job = schedule.job.clone().unwrap_or_default();
    let When { cron, every, at, tz, .. } = job.when.unwrap_or_default();
    json!({
        "jobId": job.id,
        "schedule": format!("{cron}{every}{at} ({tz})"),
        "message": first_bytes(&job.message, 300),
        "next": time(schedule.next_time),
        "enabled": schedule.paused.is_empty(),
    })
}

fn ran(run: &ScheduleRun) -> Value {
    let state = run.state().as_str_name().trim_start_matches("SCHEDULE_RUN_STATE_").to_lowercase();
    json!({"due": time(run.due_time), "state": state, "detail": run.detail})
}
