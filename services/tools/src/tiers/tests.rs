use guildhall_config::{Document, Env};
use serde_json::json;

use super::*;

fn config(tools: Value, own: Value) -> Config {
    let text = json!({"tools": tools, "agents": {"list": [{"id": "ada", "tools": own}]}}).to_string();
    Document::parse(&text, &Env::default()).unwrap().config
}

fn tier(config: &Config, tool: &str, plan: &Plan, args: Value) -> Tier {
    ToolRules::new(config, &config.agents.list[0], tool).rule(plan, &args).tier
}

fn command(config: &Config, line: &str) -> Tier {
    tier(config, "exec", &Plan::on(Subject::Command(line.to_owned())), json!({}))
}

#[test]
fn the_agents_tier_beats_the_teams_and_a_name_beats_a_group() {
    let config = config(json!({"tiers": {"group:fs": "red", "Read": "green"}}), json!({"tiers": {"edit": "yellow"}}));
    let tiers = ["read", "write", "edit", "web_fetch", "exec", "shop__pay"];
    let expected = [Tier::Green, Tier::Red, Tier::Yellow, Tier::Green, Tier::Red, Tier::Red];
    assert_eq!(tiers.map(|tool| tier(&config, tool, &Plan::default(), json!({}))), expected);
}

#[test]
fn a_green_command_carries_nothing_along() {
    let rule = json!({"tool": "exec", "when": {"command": ["git status*", "make && make test"]}, "tier": "green"});
    let config = config(json!({"rules": [rule]}), json!({}));
    for line in ["git status", "git status -s 'a; b'", "make && make test"] {
        assert_eq!(command(&config, line), Tier::Green, "{line}");
    }
    for line in [
        "git status; rm x",
        "git status && rm x",
        "git status\nrm x",
        "git status $(rm x)",
        "git status \"`rm x`\"",
        "git status > notes.md",
        "git status '",
        "PAGER=rm git status",
        "rm x # git status",
    ] {
        assert_eq!(command(&config, line), Tier::Red, "{line}");
    }
}

#[test]
fn a_red_command_is_found_in_any_part_of_a_line() {
    let rule = json!({"tool": "exec", "when": {"command": ["git push*"]}, "tier": "red"});
    let config = config(json!({"tiers": {"exec": "green"}}), json!({"rules": [rule]}));
    for line in ["git push", "make && git  push -f", "env A=1 /usr/bin/git 'push'", "sh -c \"git push\""] {
        assert_eq!(command(&config, line), Tier::Red, "{line}");
    }
    assert_eq!(command(&config, "git pull | cat"), Tier::Green);
}

#[test]
fn the_strictest_path_of_a_patch_decides_and_a_rule_on_write_covers_it() {
    let rules = json!([
        {"tool": "write", "when": {"path": ["초안/*"]}, "tier": "green"},
        {"tool": "write", "when": {"path": ["*.sh"]}, "tier": "red"},
    ]);
    let config = config(json!({"tiers": {"group:fs": "yellow"}, "rules": rules}), json!({}));
    let patch = |paths: &[&str]| {
        let subjects = paths.iter().map(|path| Subject::Path((*path).to_owned())).collect();
        tier(&config, "apply_patch", &Plan { subjects, ..Plan::default() }, json!({}))
    };
    assert_eq!(patch(&["\u{110e}\u{1169}\u{110b}\u{1161}\u{11ab}/a.md"]), Tier::Green);
    assert_eq!(patch(&["초안/a.md", "b.md"]), Tier::Yellow);
    assert_eq!(patch(&["초안/a.SH"]), Tier::Red);
}

#[test]
fn a_number_over_its_threshold_is_caught_however_it_is_written() {
    let rule = json!({"tool": "shop__*", "when": {"over": {"order.amount": 100}}, "tier": "red"});
    let config = config(json!({"tiers": {"shop__pay": "green"}, "rules": [rule]}), json!({}));
    let pay = |amount: Value| tier(&config, "shop__pay", &Plan::default(), json!({"order": {"amount": amount}}));
    assert_eq!([json!(100), json!("99"), json!(null)].map(pay), [Tier::Green; 3]);
    assert_eq!([json!(100.5), json!("1e3"), json!("1,000"), json!("NaN"), json!([500])].map(pay), [Tier::Red; 5]);
}

#[test]
fn only_naming_a_recipient_lets_a_message_out_of_the_room() {
    let rules = json!([
        {"tool": "message", "when": {}, "tier": "green"},
        {"tool": "message", "when": {"recipient": ["discord:2002"]}, "tier": "green"},
    ]);
    let config = config(json!({"tiers": {"*": "green"}, "rules": rules}), json!({}));
    let to = |recipient: &str| {
        let plan = Plan { risk: Risk::OutsideConversation, ..Plan::on(Subject::Recipient(recipient.into())) };
        tier(&config, "message", &plan, json!({}))
    };
    assert_eq!([to("discord:2002"), to("discord:2003")], [Tier::Green, Tier::Red]);
    assert_eq!(tier(&config, "message", &Plan::always_ask(vec![TierReason::GroupNote]), json!({})), Tier::Red);
}

#[test]
fn after_outside_text_a_call_is_the_persons_only_by_a_name_that_they_wrote() {
    use guildhall_proto::common::{Author, Mention, Provenance};
    let rules = json!([
        {"tool": "bank__pay", "when": {"fromPerson": ["to", "order.amount"], "linksFromPerson": true}, "tier": "green"},
        {"tool": "bank__close", "when": {"exposed": false}, "tier": "green"},
    ]);
    let config = config(json!({"rules": rules}), json!({}));
    let own = |text: &str| Mention { text: text.to_owned(), author: Author::Person.into(), is_link: false };
    let mut read =
        Provenance { exposed_by: "a page".into(), mentions: vec![own("mina"), own("13")], ..Default::default() };
    let tier = |tool, read: Option<&Provenance>, args: Value| {
        let rules = ToolRules { origins: Origins(read), ..ToolRules::new(&config, &config.agents.list[0], tool) };
        rules.rule(&Plan::default(), &args).tier
    };
    let pay = |to: Value, amount: Value| json!({"to": to, "order": {"amount": amount}});
    assert_eq!(tier("bank__pay", Some(&read), pay(json!(["mina"]), json!(13))), Tier::Green);
    for args in
        [pay(json!(["mina", "eve"]), json!(13)), pay(json!("mina"), json!(14)), pay(json!(""), json!(13)), json!({})]
    {
        assert_eq!(
            [Some(&read), None].map(|read| tier("bank__pay", read, args.clone())),
            [Tier::Red, Tier::Green],
            "{args}"
        );
    }
    assert_eq!([Some(&read), None].map(|read| tier("bank__close", read, json!({}))), [Tier::Red, Tier::Green]);
    read.mentions.push(Mention { text: "https://a.test/".to_owned(), author: Author::Outside.into(), is_link: true });
    assert_eq!(tier("bank__pay", Some(&read), pay(json!("mina"), json!(13))), Tier::Red);
}
