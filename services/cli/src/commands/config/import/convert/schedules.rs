//! Heartbeats and cron jobs.

use guildhall_domain::RoomPath;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::channels::PLATFORMS;
use super::models::Aliases;
use super::section::{Section, put};
use super::{Conversion, agent_id, members};

/// The keys of a job that record its past.
const BOOKKEEPING: [&str; 5] = ["id", "createdAtMs", "updatedAtMs", "state", "deleteAfterRun"];

pub(super) fn heartbeat(owner: &mut Section, aliases: &Aliases) -> Option<Value> {
    owner.peek("heartbeat").as_object()?;
    let mut written = owner.section("heartbeat");
    let mut heartbeat = written.carry(&["every", "prompt", "isolatedSession"]);
    put(&mut heartbeat, "model", written.text("model").map(|model| aliases.name(model)));
    put(&mut heartbeat, "activeHours", written.section("activeHours").carry(&["start", "end"]));
    let target = written.text("target").map(|target| place(&mut written, &target));
    put(&mut heartbeat, "target", target);
    Some(heartbeat)
}

/// An agent's keys over the defaults'. `None` when that turns it off.
pub(super) fn merged_heartbeat(it: &Conversion, shared: &Option<Value>, own: &Option<Value>) -> Option<Value> {
    let mut heartbeat = json!({ "every": "30m", "target": if it.is_february { "none" } else { "owner" } });
    for (key, value) in [shared, own].into_iter().flatten().filter_map(Value::as_object).flatten() {
        heartbeat[key] = value.clone();
    }
    (heartbeat["every"] != "0m").then_some(heartbeat)
}

/// Where a reply goes. "The last conversation" could be anybody's, so it becomes the owner.
fn place(written: &mut Section, channel: &str) -> Value {
    match (channel, written.text("to")) {
        ("none", _) => "none".into(),
        (channel, Some(to)) if PLATFORMS.contains(&channel) => {
            let to = to.strip_prefix(&format!("{channel}:")).unwrap_or(&to);
            let RoomPath { room: to, thread } = RoomPath::parse(to);
            let mut place = json!({ "channel": channel, "to": to });
            put(&mut place, "accountId", written.text("accountId").map(|id| id.to_lowercase()));
            put(&mut place, "threadId", written.text("threadId").or(thread.map(str::to_owned)));
            place
        }
        ("owner", _) => "owner".into(),
        (other, _) => {
            written.notes.change(&written.path, format!("what went to {other:?} goes to the owners"));
            "owner".into()
        }
    }
}

pub(super) fn jobs(it: &Conversion, root: &mut Section, config: &mut Value) {
    let are_off = root.section("cron").is_off("enabled");
    if it.source.is_folder && !it.is_february && it.source.jobs.is_empty() {
        it.notes.skip("automations", "those in OpenClaw's database are not read; add them with `guildhall cron add`");
    }
    let mut jobs: Vec<Value> = Vec::new();
    for (index, written) in it.source.jobs.iter().enumerate() {
        let written = Section::new(format!("cron/jobs.json[{index}]"), written.clone(), it.notes);
        let Some(mut job) = job(written, members(&config["agents"]["list"]), &it.aliases) else { continue };
        if jobs.iter().any(|earlier| earlier["id"] == job["id"]) {
            job["id"] = format!("{}-{index}", job["id"].as_str().unwrap_or_default()).into();
        }
        put(&mut job, "enabled", are_off.then_some(false));
        jobs.push(job);
    }
    put(config, "cron", (!jobs.is_empty()).then(|| json!({ "jobs": jobs })));
}

fn job(mut written: Section, agents: &[Value], aliases: &Aliases) -> Option<Value> {
    let agent = written.text("agentId").map(|id| agent_id(&id));
    let (kind, payload) = (written.peek("schedule")["kind"].clone(), written.peek("payload"));
    let obstacle = match payload["message"].as_str().or(payload["text"].as_str()) {
        None => Some("only a job that gives an agent a message is carried over".to_owned()),
        _ if !["cron", "every", "at"].iter().any(|known| kind == *known) => {
            Some(format!("there is no schedule of the kind {kind}"))
        }
        _ => agent
            .as_ref()
            .filter(|id| !agents.iter().any(|it| it["id"] == **id))
            .map(|id| format!("there is no agent {id:?}")),
    };
    if let Some(obstacle) = obstacle {
        written.skip(obstacle);
        return None;
    }
    let name = written.text("name").filter(|name| name.contains(|letter: char| letter.is_ascii_alphanumeric()));
    let mut job = json!({ "id": agent_id(&name.or_else(|| written.text("id")).unwrap_or_else(|| "job".to_owned())) });
    written.carry(&BOOKKEEPING);
    put(&mut job, "agentId", agent);
    put(&mut job, "enabled", written.is_off("enabled").then_some(false));
    schedule(written.section("schedule"), &mut job);
    put(&mut job, "session", written.take("sessionTarget").filter(|session| session == "main"));

    let mut payload = written.section("payload");
    payload.take("kind");
    // A job's text is not config there, so a `${` in it is only text.
    put(
        &mut job,
        "message",
        payload.text("message").or_else(|| payload.text("text")).map(|it| it.replace("${", "$${")),
    );
    put(&mut job, "model", payload.text("model").map(|model| aliases.name(model)));
    let mut delivery = written.section("delivery");
    job["deliver"] = if delivery.take_if("mode", "announce") || delivery.peek("mode").is_null() {
        let channel = delivery.text("channel").unwrap_or_else(|| "last".to_owned());
        place(&mut delivery, &channel)
    } else {
        delivery.take_if("mode", "none");
        "none".into()
    };
    Some(job)
}

fn schedule(mut written: Section, job: &mut Value) {
    written.take("kind");
    if let Some(expression) = written.take("expr") {
        job["cron"] = expression;
        match written.take("tz") {
            Some(zone) => job["tz"] = zone,
            None => written
                .notes
                .change(&written.path, "it goes by agents.defaults.userTimezone, or UTC, and not by the host's zone"),
        }
    }
    let every = written.take("everyMs").and_then(|millis| millis.as_u64()).map(|millis| millis.div_ceil(1000));
    put(
        job,
        "every",
        every.map(|seconds| if seconds % 60 == 0 { format!("{}m", seconds / 60) } else { format!("{seconds}s") }),
    );
    let at = written.text("at").and_then(|at| at.parse().or_else(|_| format!("{at}Z").parse()).ok());
    if let Some(at) = at.or_else(|| Timestamp::from_millisecond(written.take("atMs")?.as_i64()?).ok()) {
        job["at"] = at.to_string().into();
        // Otherwise it would count as missed, and run again.
        put(job, "enabled", (at < Timestamp::now()).then_some(false));
    }
}
