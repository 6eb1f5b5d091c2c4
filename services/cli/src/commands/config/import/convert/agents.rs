//! The agents and their workspaces.

use std::path::Path;

use serde_json::{Value, json};

use super::models::Aliases;
use super::permissions::Limits;
use super::section::{Section, put};
use super::{Conversion, Folder, agent_id, schedules, tools};

pub(super) fn convert(it: &mut Conversion, root: &mut Section, limits: &mut Limits) -> Value {
    let mut agents = root.section("agents");
    agents.take("ownership");
    let mut shared = agents.section("defaults");
    let aliases = Aliases::take(&mut shared);
    let mut defaults = shared.carry(&["userTimezone", "bootstrapMaxChars", "bootstrapTotalMaxChars", "maxConcurrent"]);
    carry_common(&mut shared, &mut defaults, &aliases);
    let (sandbox, workspace) = (shared.peek("sandbox").clone(), shared.text("workspace"));
    let heartbeat = schedules::heartbeat(&mut shared, &aliases);
    let has_no_memory =
        shared.peek("memorySearch")["enabled"] == false || root.peek("memory")["search"]["enabled"] == false;

    let mut entries: Vec<_> =
        agents.list("list").into_iter().map(|mut it| (it.text("id").unwrap_or_default(), it)).collect();
    entries.extend(agents.entries("entries"));
    if entries.is_empty() {
        entries.push(("main".to_owned(), agents.section("main")));
    }
    let marked = entries.iter().position(|(_, entry)| *entry.peek("default") == true);
    let default = marked.or((it.is_february || entries.len() == 1).then_some(0));
    let each_has_own_beat = entries.iter().any(|(_, entry)| entry.peek("heartbeat").is_object());

    let mut list: Vec<Value> = Vec::new();
    for (index, (written_id, mut entry)) in entries.into_iter().enumerate() {
        let (id, is_default) = (agent_id(&written_id), default == Some(index));
        if list.iter().any(|earlier| earlier["id"] == id) {
            entry.skip(format!("an earlier agent has the id {id:?} too"));
            continue;
        }
        if id != written_id {
            it.notes.change(&entry.path, format!("{written_id:?} has the id {id:?}, as OpenClaw read it"));
        }
        entry.take("default");
        let mut agent = json!({ "id": id });
        put(&mut agent, "default", is_default.then_some(true));
        put(&mut agent, "name", entry.take("name"));
        put(&mut agent, "identity", entry.section("identity").carry(&["name", "emoji", "theme"]));
        put(&mut agent, "groupChat", entry.section("groupChat").carry(&["mentionPatterns"]));
        let inherits_fallbacks = it.is_february && entry.peek("model")["fallbacks"].is_null();
        carry_common(&mut entry, &mut agent, &aliases);
        if let (true, Some(own), Some(fallbacks)) =
            (inherits_fallbacks, agent["model"].as_str(), defaults["model"].get("fallbacks"))
        {
            agent["model"] = json!({ "primary": own, "fallbacks": fallbacks });
        }
        // Once any agent has a heartbeat of its own, only those beat; else the default agent does.
        let own_beat = schedules::heartbeat(&mut entry, &aliases);
        let beats = own_beat.is_some() || (!each_has_own_beat && is_default && heartbeat.is_some());
        put(&mut agent, "heartbeat", beats.then(|| schedules::merged_heartbeat(it, &heartbeat, &own_beat)).flatten());
        limits.sandbox(&id, &entry.path, entry.peek("sandbox"), &sandbox);
        if entry.peek("memorySearch")["enabled"].as_bool().map_or(has_no_memory, |enabled| !enabled) {
            limits.deny(Some(&id), "memorySearch.enabled", &["memory_search", "memory_get"]);
        }
        put(&mut agent, "tools", tools::policy(&mut entry.section("tools"), Some(&id), limits));
        add_workspace(it, &mut entry, &id, is_default, workspace.as_deref());
        it.secrets.add_profiles(&id, it.notes);
        list.push(agent);
    }
    if heartbeat.is_none() && !each_has_own_beat {
        it.notes.change("agents.defaults.heartbeat", "no heartbeat runs until you set one");
    }
    it.aliases = aliases;
    let mut config = json!({});
    put(&mut config, "defaults", defaults);
    config["list"] = list.into();
    config
}

/// The keys that an agent and the defaults both take.
fn carry_common(from: &mut Section, to: &mut Value, aliases: &Aliases) {
    put(to, "model", aliases.choice(from, "model"));
    put(to, "imageModel", aliases.choice(from, "imageModel"));
    // OpenClaw's `adaptive` leaves the effort to the provider. Here, leaving the setting out does that.
    put(to, "thinkingDefault", from.text("thinkingDefault").filter(|effort| effort != "adaptive"));
    put(to, "skills", from.texts("skills"));
    let mut written = from.section("subagents");
    let mut subagents = written.carry(&["maxSpawnDepth", "maxChildrenPerAgent"]);
    let name = |name: &String| if name == "*" { name.clone() } else { agent_id(name) };
    put(
        &mut subagents,
        "allowAgents",
        written.texts("allowAgents").map(|names| names.iter().map(name).collect::<Value>()),
    );
    put(to, "subagents", subagents);
}

fn add_workspace(it: &mut Conversion, entry: &mut Section, id: &str, is_default: bool, shared: Option<&str>) {
    let own = entry.text("workspace");
    let written = own.clone().unwrap_or_else(|| match (shared, is_default) {
        (Some(shared), true) => shared.to_owned(),
        (Some(shared), false) if !it.is_february => format!("{shared}/{id}"),
        (None, true) => "workspace".to_owned(),
        (_, false) => format!("workspace-{id}"),
    });
    let (from, path) = (it.secrets.locate(&written), entry.path_of("workspace"));
    if !from.is_dir() {
        if own.is_some() || it.source.is_folder {
            it.notes.skip(path, format!("{written} was not found; copy its files to workspaces/{id}"));
        }
        return;
    }
    // Such a workspace holds the whole installation: its tokens, and every agent's transcripts.
    if from.canonicalize().is_ok_and(|from| it.source.folder.starts_with(from)) {
        return it
            .notes
            .skip(path, format!("{written} holds OpenClaw's own secrets; copy the agent's files to workspaces/{id}"));
    }
    if it.folders.iter().any(|folder| folder.from == from) {
        it.notes.change(&path, format!("{id} shared its workspace, and now has a copy; `sharedFolders` shares files"));
    }
    let to = Path::new("workspaces").join(id);
    let skills = Folder { from: from.join(".agents/skills"), to: to.join("skills") };
    it.folders.push(Folder { from, to });
    it.folders.extend(Some(skills).filter(|skills| skills.from.is_dir()));
}
