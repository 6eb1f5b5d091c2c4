//! Owners, sessions, messages and skills.

use serde_json::{Value, json};

use super::channels::{PLATFORMS, set_everywhere};
use super::section::{Section, put};
use super::{Conversion, Folder, members};

pub(super) fn owners(root: &mut Section) -> Option<Vec<String>> {
    let mut commands = root.section("commands");
    let is_person = |owner: &String| owner.split_once(':').is_some_and(|(on, id)| PLATFORMS.contains(&on) && id != "*");
    let (owners, others): (Vec<_>, Vec<_>) = commands.texts("ownerAllowFrom")?.into_iter().partition(is_person);
    for other in others {
        root.notes.skip(
            "commands.ownerAllowFrom",
            format!("{other:?} is not one person on one channel; write it as \"discord:42\""),
        );
    }
    Some(owners)
}

pub(super) fn carry(it: &mut Conversion, root: &mut Section, config: &mut Value) {
    let mut written = root.section("session");
    let mut session = written.carry(&["dmScope", "identityLinks"]);
    if session["dmScope"].is_null() || session["dmScope"] == "main" {
        it.notes.change("session.dmScope", "people who write in private no longer share one conversation");
    }
    let mut reset = written.section("reset").carry(&["mode", "atHour", "idleMinutes"]);
    if it.is_february && reset["mode"].is_null() {
        reset["mode"] = "daily".into();
    }
    if reset["mode"] == "daily" && config["agents"]["defaults"]["userTimezone"].is_null() {
        it.notes.change("session.reset", "the daily reset goes by UTC until you set agents.defaults.userTimezone");
    }
    put(&mut session, "reset", reset);
    put(&mut session, "agentToAgent", written.section("agentToAgent").carry(&["maxPingPongTurns"]));
    put(config, "session", session);
    close_unsendable(it, &written.take("sendPolicy").unwrap_or_default(), config);

    let mut written = root.section("messages");
    let mut messages = json!({});
    put(&mut messages, "queue", written.section("queue").carry(&["mode", "cap"]));
    put(&mut messages, "groupChat", written.section("groupChat").carry(&["mentionPatterns", "historyLimit"]));
    put(config, "messages", messages);
    put(config, "skills", skills(it, root));
}

/// There is no `sendPolicy` here, so where it forbade replies, nothing is heard.
fn close_unsendable(it: &Conversion, policy: &Value, config: &mut Value) {
    let denied = members(&policy["rules"]).iter().filter(|rule| rule["action"] == "deny").map(|rule| &rule["match"]);
    let mut closed = Vec::new();
    for rule in denied.chain((policy["default"] == "deny").then_some(&Value::Null)) {
        let keys: &[&str] = match (rule["chatType"].as_str(), rule["keyPrefix"].as_str()) {
            (_, Some(prefix)) if prefix.starts_with("cron") => &[],
            (Some("direct" | "dm"), _) => &["dmPolicy"],
            (Some(_), _) => &["groupPolicy"],
            (None, _) => &["dmPolicy", "groupPolicy"],
        };
        for name in PLATFORMS.into_iter().filter(|name| rule["channel"].is_null() || rule["channel"] == *name) {
            let Some(platform) = config.get_mut("channels").and_then(|channels| channels.get_mut(name)) else {
                continue;
            };
            for key in keys {
                set_everywhere(platform, key, "disabled");
                closed.push(format!("channels.{name}.{key}"));
            }
        }
    }
    match closed.as_slice() {
        [] if policy.is_null() => {}
        [] => it.notes.skip("session.sendPolicy", ""),
        closed => it
            .notes
            .change("session.sendPolicy", format!("in its place, these are \"disabled\": {}", closed.join(", "))),
    }
}

fn skills(it: &mut Conversion, root: &mut Section) -> Value {
    let mut written = root.section("skills");
    let mut skills = json!({});
    let mut found = vec![it.source.folder.join("skills")];
    found.retain(|folder| folder.is_dir());
    for folder in written.section("load").texts("extraDirs").into_iter().flatten() {
        match it.secrets.locate(&folder) {
            from if from.is_dir() => found.push(from),
            _ => it.notes.skip("skills.load.extraDirs", format!("{folder} was not found")),
        }
    }
    if !found.is_empty() {
        skills["load"] = json!({ "extraDirs": ["skills"] });
    }
    it.folders.extend(found.into_iter().map(|from| Folder { from, to: "skills".into() }));
    let mut entries = json!({});
    for (name, mut written) in written.entries("entries") {
        let mut entry = written.carry(&["enabled"]);
        put(&mut entry, "apiKey", it.secrets.take(&mut written, "apiKey", &[&name, "api_key"]));
        put(&mut entry, "env", it.secrets.take_all(&mut written, "env", &name));
        put(&mut entries, &name, entry);
    }
    put(&mut skills, "entries", entries);
    skills
}
