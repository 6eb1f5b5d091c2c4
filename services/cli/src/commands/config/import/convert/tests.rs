use guildhall_config::EventSpec;
use guildhall_policy::ToolPolicy;
use guildhall_router::{Facts, Rules, answering, decide};

use super::*;

struct Imported {
    team: Team,
    document: Document,
}

fn source(config: Value) -> Source {
    Source { folder: "/nowhere".into(), config: config.as_object().unwrap().clone(), ..Source::default() }
}

fn import(config: Value) -> Imported {
    import_from(&source(config))
}

fn import_from(source: &Source) -> Imported {
    let team = convert(source).unwrap();
    Imported { document: Document::parse(&team.config_text, &Env::default()).unwrap(), team }
}

impl Imported {
    fn tools(&self) -> Vec<&'static str> {
        ToolPolicy::new(&self.document.config, &self.document.config.agents.list[0]).builtin_tools()
    }

    fn key(&self, path: &str) -> Value {
        guildhall_router::versions::read_key(&self.team.config_text, path).unwrap_or_default()
    }

    /// Who answers a mention of the account `default` in a room.
    fn answer(&self, channel: &str, room: &str, sender: &str) -> Option<String> {
        let event = json!({
            "channel": channel, "peer": {"kind": "channel", "id": room}, "guildId": "1", "senderId": sender, "mentions": ["default"],
        });
        let spec: EventSpec = serde_json::from_value(event).unwrap();
        answering(&decide(&Rules::new(&self.document), &spec.event(), &Facts::default())).next().map(str::to_owned)
    }

    fn not_carried(&self) -> Vec<&str> {
        let mut paths: Vec<_> = self.team.not_carried.iter().map(|note| note.path.as_str()).collect();
        paths.sort_unstable();
        paths
    }
}

fn with_tools(global: Value, own: Value) -> Imported {
    import(
        json!({"tools": global, "agents": {"list": [{"id": "ada", "model": "anthropic/claude-haiku-4-5", "tools": own}]}}),
    )
}

#[test]
fn every_key_that_is_left_behind_is_listed() {
    let imported = import(json!({
        "gateway": {"port": 1},
        "agents": {"defaults": {"thinkingDefault": "high"}, "list": [{"id": "Ada Byron", "identity": {"name": "Ada", "avatar": "a.png"}}]},
        "channels": {"signal": {}, "discord": {"guilds": {"1": {"slug": "x", "channels": {"2": {"allow": true, "skills": []}}}}}},
        "bindings": [{"agentId": "ada-byron", "match": {"channel": "signal"}}],
        "messages": {"queue": {"mode": "steer-backlog", "cap": 5}},
    }));
    let expected = [
        "agents.list[0].identity.avatar",
        "bindings[0]",
        "channels.discord.guilds.1.channels.2.skills",
        "channels.discord.guilds.1.slug",
        "channels.signal",
        "gateway",
        "messages.queue.mode",
    ];
    assert_eq!(imported.not_carried(), expected);
    assert_eq!(imported.answer("discord", "2", "7").as_deref(), Some("ada-byron"));
}

#[test]
fn an_agent_that_had_every_tool_gets_the_defaults_and_is_told() {
    let imported = with_tools(json!({}), json!({"allow": []}));
    assert_eq!(imported.tools(), guildhall_domain::tool::DEFAULT_TOOLS);
    assert!(imported.team.changes.iter().any(|note| note.text.starts_with("ada had, and now lack: write, edit")));
}

#[test]
fn no_tool_is_gained() {
    for (global, own, expected) in [
        (json!({}), json!({"allow": ["canvas"]}), vec![]),
        (json!({}), json!({"allow": ["group:memory"]}), vec!["memory_search", "memory_get"]),
        (json!({}), json!({"deny": ["write", "edit", "group:memory"]}), vec!["read"]),
        (json!({"exec": {"security": "deny"}}), json!({"allow": ["read", "exec"]}), vec!["read"]),
        (json!({"web": {"search": {"enabled": false}}}), json!({"allow": ["group:web"]}), vec!["web_fetch"]),
        (json!({"byProvider": {"anthropic": {"allow": ["read"]}}}), json!({"profile": "full"}), vec!["read"]),
        (json!({"byProvider": {"google": {"profile": "minimal"}}}), json!({"allow": ["read"]}), vec!["read"]),
        (
            json!({"subagents": {"tools": {"deny": ["exec"]}}}),
            json!({"allow": ["exec", "sessions_spawn"]}),
            vec!["exec"],
        ),
    ] {
        assert_eq!(with_tools(global.clone(), own.clone()).tools(), expected, "{global} {own}");
    }
}

#[test]
fn a_read_only_sandbox_still_cannot_write() {
    let sandbox = json!({"mode": "all", "workspaceAccess": "ro"});
    let list = json!([{"id": "ada", "tools": {"allow": ["group:fs", "exec"]}}]);
    assert_eq!(import(json!({"agents": {"defaults": {"sandbox": sandbox}, "list": list}})).tools(), ["read"]);
}

#[test]
fn tools_that_were_for_owners_wait_for_one() {
    assert_eq!(
        with_tools(json!({}), json!({"profile": "full"})).key("tools.tiers"),
        json!({"cron": "red", "gateway": "red"})
    );
}

#[test]
fn a_senders_denial_holds_for_the_whole_room() {
    let guild = json!({"toolsBySender": {"id:7": {"deny": ["bash"]}}});
    assert_eq!(
        import(json!({"channels": {"discord": {"guilds": {"1": guild}}}})).key("channels.discord.guilds.1.tools.deny"),
        json!(["exec"])
    );
}

#[test]
fn nobody_new_is_heard() {
    let discord = |channels| json!({"channels": {"discord": {"guilds": {"1": {"channels": channels}}}}});
    for config in [
        discord(json!({"*": {}, "2": {"allow": false}})),
        discord(json!({"*": {}, "secrets": {"allow": false}})),
        discord(json!({"2": {"users": ["accessGroup:staff"]}})),
        json!({"meta": {"lastTouchedVersion": "2026.2.9"}, "channels": discord(json!({}))["channels"]}),
        json!({"channels": {"discord": {"groupPolicy": "open"}}, "plugins": {"entries": {"discord": {"enabled": false}}}}),
        json!({"channels": {"defaults": {"groupPolicy": "disabled"}, "discord": {"guilds": {"1": {}}}}}),
        json!({"channels": {"discord": {"groupPolicy": "open"}}, "session": {"sendPolicy": {"rules": [{"action": "deny", "match": {"chatType": "group"}}]}}}),
    ] {
        assert_eq!(import(config.clone()).answer("discord", "2", "7"), None, "{config}");
    }
    let slack = json!({"channels": {"slack": {"groupPolicy": "open", "channels": {"#hr": {"allow": false}}}}});
    assert_eq!(import(slack).answer("slack", "C2", "U7"), None);
    assert!(import(discord(json!({"2": {"users": []}}))).answer("discord", "2", "7").is_some());
}

#[test]
fn a_bad_value_in_a_guard_stops_the_import() {
    let refusal = convert(&source(json!({"channels": {"discord": {"groupPolicy": "closed"}}}))).err().unwrap();
    assert!(refusal.to_string().contains("channels.discord.groupPolicy"), "{refusal}");
}

#[test]
fn the_two_shapes_keep_their_own_default_agent_and_fallbacks() {
    let defaults =
        json!({"model": {"primary": "a/one", "fallbacks": ["cheap"]}, "models": {"a/two": {"alias": "Cheap"}}});
    let february =
        import(json!({"agents": {"defaults": defaults, "list": [{"id": "ada", "model": "a/own"}, {"id": "bo"}]}}));
    let config = &february.document.config;
    assert_eq!(config.model_chain(config.default_agent().unwrap()), ["a/own", "a/two"]);

    let latest = import(json!({"agents": {"defaults": defaults, "entries": {"ada": {"model": "a/own"}, "bo": {}}}}));
    let config = &latest.document.config;
    assert!(config.default_agent().is_none());
    assert_eq!(config.model_chain(&config.agents.list[0]), ["a/own"]);
}

#[test]
fn a_topics_agent_becomes_a_binding() {
    let group = json!({"groupPolicy": "open", "topics": {"7": {"agentId": "Bo"}}});
    let imported = import(
        json!({"agents": {"list": [{"id": "ada"}, {"id": "bo"}]}, "channels": {"telegram": {"groups": {"-5": group}}}}),
    );
    assert_eq!(imported.answer("telegram", "-5:topic:7", "7").as_deref(), Some("bo"));
    assert_eq!(imported.answer("telegram", "-5:topic:8", "7").as_deref(), Some("ada"));
}

#[test]
fn secrets_leave_the_config_and_never_share_a_name() {
    let accounts = json!({
        "a-b": {"token": "first-secret"}, "a_b": {"token": "second-secret"},
        "c": {"token": {"source": "env", "provider": "default", "id": "C_TOKEN"}},
        "d": {"token": {"source": "exec", "provider": "vault", "id": "discord/d"}},
    });
    let imported = import(
        json!({"env": {"vars": {"C_TOKEN": "third-secret", "UNUSED": "x"}}, "channels": {"discord": {"accounts": accounts}}}),
    );
    assert!(!imported.team.config_text.contains("-secret"), "{}", imported.team.config_text);
    let expected = json!({
        "C_TOKEN": "third-secret", "DISCORD_A_B_BOT_TOKEN": "first-secret", "DISCORD_A_B_BOT_TOKEN_2": "second-secret",
        "DISCORD_D_BOT_TOKEN": null,
    });
    assert_eq!(json!(imported.team.variables), expected);
    assert_eq!(imported.not_carried(), ["channels.discord.accounts.d.token"]);
}

#[test]
fn hand_offs_are_offered_and_not_granted() {
    let list = json!([{"id": "ada", "subagents": {"allowAgents": ["cy"]}}, {"id": "bo"}, {"id": "cy"}]);
    let imported =
        import(json!({"agents": {"list": list}, "tools": {"agentToAgent": {"enabled": true, "allow": ["ada", "b*"]}}}));
    assert!(imported.document.config.tools.agent_to_agent.edges.is_empty());
    let edges = json!([{"from": "ada", "to": "bo"}, {"from": "ada", "to": "cy"}, {"from": "bo", "to": "ada"}]);
    assert_eq!(json!(imported.team.edges), edges);
}

#[test]
fn only_the_agents_that_beat_there_beat_here() {
    let beating = |list| {
        let imported = import(json!({"agents": {"defaults": {"heartbeat": {"every": "2h"}}, "list": list}}));
        let config = &imported.document.config;
        config.agents.list.iter().map(|agent| config.heartbeat(agent).and_then(|it| it.every)).collect::<Vec<_>>()
    };
    assert_eq!(beating(json!([{"id": "ada"}, {"id": "bo"}])), [Some("2h".to_owned()), None]);
    assert_eq!(beating(json!([{"id": "ada"}, {"id": "bo", "heartbeat": {}}])), [None, Some("2h".to_owned())]);
}

#[test]
fn cron_jobs_keep_their_time_text_and_target() {
    let turn = json!({"kind": "agentTurn", "message": "Print ${HOME}"});
    let jobs = vec![
        json!({
            "name": "Morning Brief", "schedule": {"kind": "cron", "expr": "0 9 * * *", "tz": "Asia/Seoul"}, "payload": turn,
            "delivery": {"mode": "announce", "channel": "telegram", "to": "-5:topic:7"},
        }),
        json!({"name": "아침", "id": "j2", "schedule": {"kind": "at", "at": "2020-01-01T09:00:00"}, "payload": turn, "delivery": {"mode": "none"}}),
        json!({"name": "script", "schedule": {"kind": "every", "everyMs": 1000}, "payload": {"kind": "command"}}),
    ];
    let jobs = jobs.into_iter().enumerate().map(|(index, job)| (format!("cron/jobs.json[{index}]"), job)).collect();
    let imported = import_from(&Source { jobs, ..source(json!({})) });
    let expected = json!([
        {
            "id": "morning-brief", "cron": "0 9 * * *", "tz": "Asia/Seoul", "message": "Print $${HOME}",
            "deliver": {"channel": "telegram", "to": "-5", "threadId": "7"},
        },
        {"id": "j2", "at": "2020-01-01T09:00:00Z", "enabled": false, "message": "Print $${HOME}", "deliver": "none"},
    ]);
    assert_eq!(imported.key("cron.jobs"), expected);
    assert_eq!(imported.not_carried(), ["cron/jobs.json[2]"]);
}
