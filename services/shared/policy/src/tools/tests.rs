use serde_json::{Value, json};

use super::*;
use guildhall_config::{Document, Env};

fn parse(config: &Value) -> Config {
    Document::parse(&config.to_string(), &Env::default()).unwrap().config
}

fn policy(global: Value, own: Value) -> ToolPolicy {
    let config = parse(&json!({"tools": global, "agents": {"list": [{"id": "ada", "tools": own}]}}));
    ToolPolicy::new(&config, &config.agents.list[0])
}

fn refusal(rule: ToolRule, config_path: &str) -> ToolVerdict {
    ToolVerdict { allowed: false, rule, config_path: config_path.to_owned() }
}

#[test]
fn an_agent_with_no_tools_reads_and_uses_its_memory() {
    let policy = policy(json!({}), json!({}));
    assert_eq!(policy.builtin_tools(), DEFAULT_TOOLS);
    assert_eq!(policy.verdict("exec"), refusal(ToolRule::Default, "agents.list[0].tools"));
}

#[test]
fn a_deny_alone_adds_nothing() {
    assert_eq!(policy(json!({}), json!({"deny": ["group:memory"]})).builtin_tools(), ["read"]);
}

#[test]
fn an_empty_allow_allows_nothing() {
    assert!(policy(json!({"profile": "full"}), json!({"allow": []})).builtin_tools().is_empty());
}

#[test]
fn names_match_in_any_case_and_by_alias_group_or_pattern() {
    let policy = policy(json!({}), json!({"allow": ["Read", "BASH", "group:Web", "memory_*t", "wiki__*"]}));
    assert_eq!(policy.builtin_tools(), ["read", "exec", "web_search", "web_fetch", "memory_get"]);
    assert!(policy.allows("Bash") && policy.allows("wiki__Search") && !policy.allows("mail__send"));
}

#[test]
fn a_deny_wins_and_names_its_entry() {
    let policy = policy(json!({"deny": ["cron", "bash"]}), json!({"allow": ["exec"]}));
    assert_eq!(policy.verdict("EXEC"), refusal(ToolRule::Deny, "tools.deny[1]"));
}

#[test]
fn denying_write_denies_patches_too() {
    assert!(!policy(json!({}), json!({"profile": "coding", "deny": ["write"]})).allows("apply_patch"));
}

#[test]
fn only_also_allow_adds_to_a_profile() {
    let narrowed = policy(json!({"profile": "messaging"}), json!({"allow": ["message", "exec"]}));
    assert_eq!(narrowed.verdict("exec"), refusal(ToolRule::Profile, "tools.profile"));
    assert_eq!(narrowed.builtin_tools(), ["message"]);
    let widened = policy(json!({"profile": "full"}), json!({"profile": "minimal", "alsoAllow": ["score"]}));
    assert_eq!(widened.builtin_tools(), ["score"]);
}

#[test]
fn an_agent_cannot_widen_the_global_allow() {
    for own in [json!({"allow": ["read", "exec"]}), json!({"profile": "full"}), json!({"alsoAllow": ["exec"]})] {
        assert_eq!(policy(json!({"allow": ["read"]}), own).verdict("exec"), refusal(ToolRule::Allow, "tools.allow"));
    }
}

#[test]
fn a_turn_is_narrowed_and_granted_by_its_starter() {
    let policy = policy(json!({}), json!({})).limited_to(&["read".into(), "exec".into()]);
    assert_eq!(policy.verdict("memory_get"), refusal(ToolRule::TurnLimit, ""));
    assert_eq!(policy.granting(&["task_report".into(), "*".into()]).builtin_tools(), ["read", "task_report"]);
}

#[test]
fn a_room_narrows_with_its_own_policy_or_the_one_around_it() {
    let no_exec = json!({"deny": ["exec"]});
    let config = parse(&json!({
        "agents": {"list": [{"id": "ada", "tools": {"allow": ["read", "exec"]}}]},
        "channels": {
            "discord": {
                "guilds": {"1": {"tools": no_exec, "channels": {"2": {}, "3": {"tools": {"allow": ["exec", "write"]}}}}},
                "accounts": {"bot": {}},
            },
            "telegram": {"groups": {"-5": {"tools": no_exec, "topics": {"7": {}}}}},
            "slack": {"channels": {"*": {"tools": no_exec}, "C1": {}}},
        },
    }));
    let tools = |room| ToolPolicy::new(&config, &config.agents.list[0]).in_room(&config, room).builtin_tools();
    assert_eq!(tools(""), ["read", "exec"]);
    assert_eq!(tools("channels.discord.guilds.1"), ["read"]);
    assert_eq!(tools("channels.discord.guilds.1.channels.2"), ["read"]);
    assert_eq!(tools("channels.discord.guilds.1.channels.3"), ["exec"]);
    assert_eq!(tools("channels.telegram.groups.-5.topics.7"), ["read"]);
    assert_eq!(tools("channels.slack.channels.C1"), ["read"]);
}

#[test]
fn a_server_is_out_of_reach_unless_some_tool_of_its_could_be_held() {
    for (own, is_in_reach) in [
        (json!({}), false),
        (json!({"profile": "full"}), true),
        (json!({"alsoAllow": ["wiki__search"]}), true),
        (json!({"alsoAllow": ["group:plugins"], "deny": ["wiki__edit"]}), true),
        (json!({"allow": ["*_search"]}), true),
        (json!({"allow": ["mail__*", "memory_*"]}), false),
        (json!({"profile": "full", "deny": ["wiki__*"]}), false),
        (json!({"profile": "full", "deny": ["group:plugins"]}), false),
        (json!({"profile": "full", "allow": ["read"]}), false),
    ] {
        assert_eq!(policy(json!({}), own.clone()).may_allow_prefix("wiki__"), is_in_reach, "{own}");
    }
}
