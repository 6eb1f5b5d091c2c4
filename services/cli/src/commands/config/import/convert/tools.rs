//! Tool policies, as they are written.

use guildhall_router::lint::is_foreign_tool;
use serde_json::{Value, json};

use super::Conversion;
use super::permissions::{Layer, Limits};
use super::section::{Section, put};

pub(super) fn global(it: &mut Conversion, root: &mut Section) -> (Value, Limits) {
    let mut limits = Limits::default();
    let mut written = root.section("tools");
    let mut hand_offs = written.section("agentToAgent");
    let is_on = hand_offs.take("enabled").map_or(!it.is_february, |enabled| enabled == true);
    limits.hand_offs = is_on.then(|| hand_offs.texts("allow").unwrap_or_default());
    limits.subagents(Layer::of(&written.peek("subagents")["tools"]));

    let mut tools = policy(&mut written, None, &mut limits);
    let mut web = written.section("web");
    let (mut search, mut fetch) = (web.section("search"), web.section("fetch"));
    for (section, tool) in [(&mut search, "web_search"), (&mut fetch, "web_fetch")] {
        if section.is_off("enabled") {
            limits.deny(None, &section.path_of("enabled"), &[tool]);
        }
    }
    if root.peek("browser")["enabled"] == false {
        limits.deny(None, "browser.enabled", &["browser"]);
    }
    let mut carried = json!({});
    if search.take_if("provider", "brave") || search.peek("provider").is_null() {
        let key = it.secrets.take(&mut search, "apiKey", &["brave_api_key"]);
        put(&mut carried, "search", key.map(|key| json!({ "apiKey": key })));
    }
    put(&mut carried, "fetch", fetch.carry(&["maxChars", "timeoutSeconds", "maxRedirects"]));
    put(&mut tools, "web", carried);
    put(&mut tools, "mcp", mcp_servers(it, root));
    (tools, limits)
}

/// The global policy, or one agent's. The restrictions that we can't write go to `limits`.
pub(super) fn policy(written: &mut Section, agent_id: Option<&str>, limits: &mut Limits) -> Value {
    let mut policy = written.carry(&["profile"]);
    put(&mut policy, "allow", allow(written));
    put(&mut policy, "alsoAllow", names(written, "alsoAllow").filter(|names| !names.is_empty()));
    put(&mut policy, "deny", names(written, "deny").filter(|names| !names.is_empty()));
    for (provider, layer) in written.take("byProvider").iter().filter_map(Value::as_object).flatten() {
        limits.layer(agent_id, written.path_of(&format!("byProvider.{provider}")), Some(provider), Layer::of(layer));
    }
    for (sender, layer) in written.take("toolsBySender").iter().filter_map(Value::as_object).flatten() {
        limits.layer(agent_id, written.path_of(&format!("toolsBySender.{sender}")), None, Layer::of(layer));
    }
    limits.sandbox_tools(agent_id, written.path_of("sandbox.tools"), Layer::of(&written.peek("sandbox")["tools"]));
    if ["security", "mode"].iter().any(|key| written.peek("exec")[key] == "deny") {
        limits.deny(agent_id, &written.path_of("exec"), &["exec"]);
    }
    policy
}

/// A room's `tools`, with what any one sender was denied there now denied to all.
pub(super) fn room_policy(room: &mut Section) -> Value {
    let mut written = room.section("tools");
    let mut policy = json!({});
    put(&mut policy, "allow", allow(&mut written));
    let mut deny = names(&mut written, "deny").unwrap_or_default();
    for (sender, layer) in room.take("toolsBySender").iter().filter_map(Value::as_object).flatten() {
        let withheld = Layer::of(layer).withheld();
        let path = room.path_of(&format!("toolsBySender.{sender}"));
        room.notes.change(
            path,
            format!("tools don't vary by sender here, so nobody in this room gets: {}", withheld.join(", ")),
        );
        deny.extend(withheld.into_iter().filter(|tool| !deny.contains(tool)).collect::<Vec<_>>());
    }
    put(&mut policy, "deny", (!deny.is_empty()).then_some(deny));
    policy
}

/// OpenClaw's empty list allows everything and ours nothing, so an empty one is left out.
fn allow(written: &mut Section) -> Option<Vec<String>> {
    if written.take_if("allow", json!([])) {
        written.notes.change(
            written.path_of("allow"),
            "an empty list allowed everything, and here it would allow nothing; it is left out",
        );
    }
    names(written, "allow")
}

fn names(written: &mut Section, key: &str) -> Option<Vec<String>> {
    let (foreign, ours): (Vec<_>, Vec<_>) = written.texts(key)?.into_iter().partition(|name| is_foreign_tool(name));
    if !foreign.is_empty() {
        written.notes.skip(written.path_of(key), format!("there is no such tool here: {}", foreign.join(", ")));
    }
    Some(ours)
}

fn mcp_servers(it: &mut Conversion, root: &mut Section) -> Value {
    let mut servers = json!({});
    for (name, mut written) in root.section("mcp").entries("servers") {
        if written.is_off("enabled") {
            written.skip("it is disabled");
        } else if !written.peek("toolFilter").is_null() {
            written.skip(format!(
                "add it to tools.mcp by hand, and put its toolFilter in tools.deny as \"{name}__<tool>\""
            ));
        } else if written.take("transport").is_some_and(|transport| transport == "sse") {
            written.skip("only stdio and streamable HTTP are supported");
        } else {
            let mut server = written.carry(&["command", "args", "url"]);
            put(&mut server, "env", it.secrets.take_all(&mut written, "env", &name));
            put(&mut server, "headers", it.secrets.take_all(&mut written, "headers", &name));
            put(&mut server, "oauth", written.section("oauth").carry(&["scope", "redirectUrl"]));
            if written.take_if("auth", "oauth") {
                let remedy = format!("its tokens are not copied; run `guildhall mcp login {name}`");
                it.notes.change(written.path_of("auth"), remedy);
            }
            put(&mut servers, &name, server);
        }
    }
    servers
}
