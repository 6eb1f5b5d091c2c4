//! Heartbeats and cron jobs.

use guildhall_domain::RoomPath;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::channels::{PLATFORMS, has_rooms};
use super::models::Aliases;
use super::section::{Section, put};
use super::{Conversion, agent_id, members};
use crate::commands::config::import::owner::one_person;
use crate::commands::config::import::transcripts::Key;

/// The keys of a job that record its past.
const BOOKKEEPING: [&str; 7] = ["id", "createdAtMs", "updatedAtMs", "state", "deleteAfterRun", "sessionKey", "owner"];
/// How the `declarationKey` begins of a job that OpenClaw made for its own upkeep.
const UPKEEP: [&str; 2] = ["memory-core:", "skill-collection-review:"];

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
        (channel, Some(to)) if !has_rooms(channel) && PLATFORMS.contains(&channel) => {
            let person = one_person(&format!("{channel}:{to}"));
            let Some((_, id)) = person.as_deref().and_then(|person| person.split_once(':')) else {
                written.notes.change(&written.path, format!("what went to a group on {channel} goes to the owners"));
                return "owner".into();
            };
            let mut place = json!({ "channel": channel, "to": format!("user:{id}") });
            put(&mut place, "accountId", written.text("accountId").map(|id| id.to_lowercase()));
            place
        }
        (channel, Some(to)) if PLATFORMS.contains(&channel) => {
            let to = to.strip_prefix(&format!("{channel}:")).unwrap_or(&to);
            let RoomPath { room: to, thread } = RoomPath::parse(to.strip_prefix("chat:").unwrap_or(to));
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
    let mut jobs: Vec<Value> = Vec::new();
    for (index, (path, written)) in it.source.jobs.iter().enumerate() {
        let written = Section::new(path.clone(), written.clone(), it.notes);
        let Some(mut job) = job(it, written, members(&config["agents"]["list"])) else { continue };
        if jobs.iter().any(|earlier| earlier["id"] == job["id"]) {
            job["id"] = format!("{}-{index}", job["id"].as_str().unwrap_or_default()).into();
        }
        put(&mut job, "enabled", are_off.then_some(false));
        jobs.push(job);
    }
    put(config, "cron", (!jobs.is_empty()).then(|| json!({ "jobs": jobs })));
}

fn job(it: &Conversion, mut written: Section, agents: &[Value]) -> Option<Value> {
    let made_in = made_in(&written);
    let agent = written.text("agentId").or_else(|| Some(Key::agent(made_in.as_ref()?)?.to_owned()));
    let agent = agent.map(|id| agent_id(&id));
    let declared_as = written.text("declarationKey").unwrap_or_default();
    let (kind, payload) = (written.peek("schedule")["kind"].clone(), written.peek("payload"));
    let obstacle = match payload["message"].as_str().or(payload["text"].as_str()) {
        _ if payload["kind"] == "heartbeat" => {
            Some("a heartbeat comes from the config; write its checklist in the agent's HEARTBEAT.md".to_owned())
        }
        _ if UPKEEP.iter().any(|start| declared_as.starts_with(start)) => {
            Some("it is OpenClaw's own upkeep".to_owned())
        }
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
    match written.text("sessionTarget").as_deref() {
        Some("main") => job["session"] = "main".into(),
        Some("isolated") | None => {}
        Some(_) => it.notes.change(&written.path, "each run has a new session, and continues no conversation"),
    }

    let mut payload = written.section("payload");
    payload.take("kind");
    let mut hold = (written.take("trigger").is_some()).then_some("it ran only when its trigger script said so");
    // A list that OpenClaw wrote by itself is just the tools that the agent had.
    let is_chosen = !payload.take_if("toolsAllowIsDefault", true);
    if payload.texts("toolsAllow").is_some_and(|tools| is_chosen && !tools.iter().any(|tool| tool == "*")) {
        hold = Some("it had fewer tools than its agent, and here it would have them all");
    }
    // A job's text is not config there, so a `${` in it is only text.
    put(
        &mut job,
        "message",
        payload.text("message").or_else(|| payload.text("text")).map(|it| it.replace("${", "$${")),
    );
    put(&mut job, "model", payload.text("model").map(|model| it.aliases.name(model)));
    let mut delivery = written.section("delivery");
    job["deliver"] = if delivery.take_if("mode", "announce") || delivery.peek("mode").is_null() {
        let channel = delivery.text("channel").unwrap_or_else(|| "last".to_owned());
        let has_address = PLATFORMS.contains(&channel.as_str()) && !delivery.peek("to").is_null();
        match made_in.as_ref().filter(|_| !has_address).map(|key| Key::parse(key, "")) {
            // Such as a reminder that somebody asked for, which is not for the owners to read.
            Some(key @ (Key::Private { .. } | Key::Room { .. })) => conversation(it, &key).unwrap_or_else(|| {
                hold = Some("its results went to a conversation that can't be reached here, so set `deliver`");
                "none".into()
            }),
            _ => place(&mut delivery, &channel),
        }
    } else {
        delivery.take_if("mode", "none");
        "none".into()
    };
    if let Some(why) = hold {
        job["enabled"] = false.into();
        it.notes.change(&written.path, format!("it is disabled until you enable it: {why}"));
    }
    Some(job)
}

/// The key of the session that a job runs in, or was asked for in.
fn made_in(job: &Section) -> Option<String> {
    let bound = job.peek("sessionTarget").as_str().and_then(|target| target.strip_prefix("session:"));
    bound.or(job.peek("sessionKey").as_str()).or(job.peek("owner")["sessionKey"].as_str()).map(str::to_owned)
}

/// The address of the person or room that a session key names. Keys are in lower case, and ids in upper case.
fn conversation(it: &Conversion, key: &Key) -> Option<Value> {
    let mut place = match *key {
        Key::Room { channel, id, .. } if has_rooms(channel) => {
            json!({ "channel": channel, "to": super::in_own_case(id) })
        }
        Key::Private { channel, account, peer, .. } => {
            let links = it.source.config.get("session").and_then(|session| session["identityLinks"].as_object());
            let linked = links.into_iter().flatten().find(|(name, _)| name.eq_ignore_ascii_case(peer));
            let person = match linked {
                Some((_, ids)) => (members(ids).iter().filter_map(|id| one_person(id.as_str()?)))
                    .find(|id| channel.is_none() || id.split(':').next() == channel),
                None => one_person(&format!("{}:{}", channel?, super::in_own_case(peer))),
            }?;
            let (channel, id) = person.split_once(':')?;
            let mut place = json!({ "channel": channel, "to": format!("user:{id}") });
            put(&mut place, "accountId", account);
            place
        }
        _ => return None,
    };
    put(&mut place, "threadId", key.thread().filter(|_| matches!(key, Key::Room { .. })));
    Some(place)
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
