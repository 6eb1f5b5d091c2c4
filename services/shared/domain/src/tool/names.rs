//! What the entries of a tool list stand for.

use wildmatch::WildMatch;

/// What an agent holds when no profile and no `allow` applies to it.
pub const DEFAULT_TOOLS: &[&str] = &["read", "memory_search", "memory_get", "memory_write"];

/// MCP tools are named `<server>__<tool>`.
const MCP_TOOLS: &str = "*__*";

/// Each group and its members, which may be groups or patterns themselves.
pub const TOOL_GROUPS: &[(&str, &[&str])] = &[
    ("group:fs", &["read", "write", "edit", "apply_patch"]),
    ("group:runtime", &["exec", "process"]),
    ("group:web", &["web_search", "web_fetch"]),
    ("group:ui", &["browser"]),
    ("group:memory", &["memory_search", "memory_get", "memory_write"]),
    ("group:sessions", &["sessions_list", "sessions_history", "sessions_send", "sessions_spawn"]),
    ("group:messaging", &["message"]),
    ("group:automation", &["cron", "gateway"]),
    ("group:media", &["image", "tts"]),
    ("group:plugins", &[MCP_TOOLS]),
    (
        "group:openclaw",
        &["group:web", "group:memory", "group:sessions", "group:messaging", "group:automation", "group:media"],
    ),
];

const ALIASES: [(&str, &str); 5] = [
    ("bash", "exec"),
    ("apply-patch", "apply_patch"),
    ("view_image", "image"),
    ("automations", "cron"),
    ("bundle-mcp", "group:plugins"),
];

/// A name in lower case, with an alias such as `bash` replaced by the tool that it stands for.
pub fn canonical_tool(name: &str) -> String {
    let name = name.trim().to_lowercase();
    ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, tool)| (*tool).to_owned())
}

/// Whether an entry of a tool list, which is a name, a group or a `*` pattern, covers this tool.
pub fn tool_matches(entry: &str, tool: &str) -> bool {
    covers(&canonical_tool(entry), &canonical_tool(tool))
}

/// Both are canonical.
pub fn covers(entry: &str, tool: &str) -> bool {
    any_member(entry, &|entry| if entry.contains('*') { WildMatch::new(entry).matches(tool) } else { entry == tool })
}

/// Whether the entry covers at least one name that begins with this prefix.
pub fn covers_some_with(entry: &str, prefix: &str) -> bool {
    any_member(entry, &|entry| match entry.split_once('*') {
        Some((head, _)) => head.chars().zip(prefix.chars()).all(|(wanted, given)| wanted == given || wanted == '?'),
        None => entry.starts_with(prefix),
    })
}

/// Whether the entry covers every name that begins with this prefix.
pub fn covers_all_with(entry: &str, prefix: &str) -> bool {
    any_member(entry, &|entry| entry.ends_with('*') && covers(entry, prefix))
}

/// Tests the names and patterns of a group, or else the entry itself.
fn any_member(entry: &str, test: &dyn Fn(&str) -> bool) -> bool {
    match TOOL_GROUPS.iter().find(|(group, _)| *group == entry) {
        Some((_, members)) => members.iter().any(|member| any_member(member, test)),
        None => test(entry),
    }
}
