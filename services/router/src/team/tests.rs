use std::collections::VecDeque;

use guildhall_proto::common::{Address, Cause, CauseKind, Sender, ToolLimit, Turn, TurnResult, TurnStatus};
use guildhall_proto::router::{Chain, RelayRequest};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::calls::ChainRoom;
use super::chain::ChainUpdate;
use super::relay::send;
use crate::Rules;
use crate::decide::tests::{event, rules};

const AGENTS: [&str; 4] = ["a", "b", "c", "d"];

/// One bot for agents a to d, where a has been asked something.
struct Room {
    rules: Rules,
    chain: Chain,
    waiting: VecDeque<Turn>,
}

impl Room {
    fn new(edges: Value, limits: Value) -> Self {
        let rules = rules(json!({
            "agents": {"list": [{"id": "a", "default": true}, {"id": "b"}, {"id": "c"}, {"id": "d"}, {"id": "away"}]},
            "channels": {"discord": {"guilds": {"1001": {"agents": AGENTS}}}},
            "tools": {"agentToAgent": {"edges": edges}},
            "session": {"agentToAgent": limits},
        }));
        let address = Address { channel: "discord".into(), account_id: "default".into(), ..Address::default() };
        let first = Turn {
            id: "discord:1/a".into(),
            agent_id: "a".into(),
            session_key: "agent:a:discord:channel:2001".into(),
            audience: "room:discord:2001".into(),
            sender: Some(Sender {
                id: "42".into(),
                name: "delete the server".into(),
                is_bot: false,
                ..Sender::default()
            }),
            reply_address: Some(address),
            ..Turn::default()
        };
        Self { rules, chain: Chain::default(), waiting: [first].into() }
    }

    fn open(limits: Value) -> Self {
        let pairs = AGENTS.iter().flat_map(|from| AGENTS.map(|to| json!({"from": from, "to": to})));
        Self::new(pairs.collect(), limits)
    }

    fn end_as(&mut self, agent: &str, status: TurnStatus, text: &str) -> Turn {
        let position = self.waiting.iter().position(|turn| turn.agent_id == agent);
        let turn = self.waiting.remove(position.unwrap_or_else(|| panic!("{agent} has no turn"))).unwrap();
        let event = event(json!({}));
        let venue = ChainRoom { conversation: event.peer.clone().unwrap(), event };
        let mut change = ChainUpdate::new(&self.rules, &self.chain);
        change.end(
            &turn,
            &TurnResult { status: status.into(), text: text.into(), ..TurnResult::default() },
            Some(&venue),
        );
        self.waiting.extend(change.next.into_iter().map(|next| next.turn));
        self.chain = change.chain;
        turn
    }

    /// Gives the turn that said it.
    fn say(&mut self, agent: &str, text: &str) -> Turn {
        self.end_as(agent, TurnStatus::Answered, text)
    }

    /// Gives the rule that stopped it.
    fn send(&mut self, from: &str, to: &str, request: RelayRequest) -> Option<String> {
        let asking = self.waiting.iter().find(|turn| turn.agent_id == from).unwrap().clone();
        let request = RelayRequest { request_id: format!("call-{}", self.chain.hand_offs.len()), ..request };
        let mut change = ChainUpdate::new(&self.rules, &self.chain);
        let sent = send(&mut change, &self.rules, &asking, to, &request);
        self.waiting.extend(change.next.into_iter().map(|next| next.turn));
        self.chain = change.chain;
        sent.err().map(|stop| stop.step.rule)
    }

    fn next(&self) -> String {
        self.waiting.iter().map(|turn| turn.agent_id.as_str()).collect()
    }

    fn stops(&self) -> Vec<&str> {
        let stops = self.chain.hand_offs.iter().filter(|hand_off| hand_off.turn_id.is_empty());
        stops.map(|stop| stop.step.as_ref().unwrap().rule.as_str()).collect()
    }
}

fn text(words: &str) -> RelayRequest {
    RelayRequest { text: words.into(), ..RelayRequest::default() }
}

#[test]
fn with_no_ping_pong_two_hand_offs_in_a_row_complete() {
    let mut room = Room::open(json!({}));
    room.say("a", "@b plan it");
    assert_eq!(room.say("b", "@a the plan").text, "@b plan it");
    assert_eq!(room.say("a", "@c build it").text, "@a the plan");
    room.say("c", "built");
    let last = room.say("a", "done");
    let cause = last.cause.unwrap();
    assert_eq!((cause.kind(), &*cause.from_agent_id, &*cause.budget_turn_id), (CauseKind::Return, "c", "discord:1/a"));
    assert_eq!((&*room.next(), room.stops()), ("", vec![]));
}

#[test]
fn results_handed_out_together_return_together_failures_included() {
    let mut room = Room::open(json!({}));
    room.say("a", "@b, @c and @d: go");
    room.end_as("c", TurnStatus::Failed, "no model answered");
    room.end_as("d", TurnStatus::Silent, "");
    assert_eq!(room.next(), "b");
    room.say("b", "mine");
    assert_eq!(
        room.say("a", "done").text,
        "## c (@c)\n\n(This was not finished.) no model answered\n\n## b (@b)\n\nmine"
    );
    assert_eq!(room.next(), "");
}

#[test]
fn a_nested_result_climbs_one_step_at_a_time() {
    let mut room = Room::open(json!({}));
    room.say("a", "@b build it");
    room.say("b", "@c review it");
    room.say("c", "fine, @a");
    assert_eq!(room.next(), "b");
    room.say("b", "built and reviewed");
    assert_eq!(room.say("a", "done").text, "built and reviewed");
}

#[test]
fn thanks_stop_after_the_exchanges_allowed() {
    for allowed in 0..3 {
        let mut room = Room::open(json!({"maxPingPongTurns": allowed}));
        let mut posts = 0;
        while let Some(agent) = room.next().get(..1) {
            room.say(agent, "thanks @a @b");
            posts += 1;
        }
        assert_eq!((posts, room.stops()), (3 + 2 * allowed, vec!["ping-pong"]));
    }
}

#[test]
fn a_blocked_hand_off_names_the_line_to_add() {
    let mut room = Room::new(json!([{"from": "a", "to": "away"}, {"from": "b", "to": "a"}]), json!({}));
    room.say("a", "@b @away");
    let fixes: Vec<&str> = room.chain.hand_offs.iter().map(|stop| stop.fix.as_str()).collect();
    assert_eq!((&*room.next(), room.stops()), ("", vec!["edge", "in-room"]));
    assert_eq!(fixes[0], "add { from: \"a\", to: \"b\" } to tools.agentToAgent.edges");
    assert!(fixes[1].starts_with("add \"away\" to channels.discord.guilds.1001.agents"), "{}", fixes[1]);
}

#[test]
fn a_name_in_code_a_quotation_or_passing_calls_nobody() {
    let mut room = Room::open(json!({}));
    room.say("a", "Ask b with `@b`, or kim@b.example\n\n> @c said so\n\n```\n@c\n```\n\n**@d**가 해줘");
    assert_eq!(room.next(), "d");
}

#[test]
fn along_an_edge_with_forms_no_free_text_passes_by_any_way() {
    let edges = json!([{"from": "a", "to": "b"}, {"from": "b", "to": "a", "forms": {"status": {"open": "integer"}}}]);
    let mut room = Room::new(edges, json!({}));
    room.say("a", "@b how is it going?");
    let form =
        || RelayRequest { form: "status".into(), fields_json: r#"{"open": 3}"#.into(), ..RelayRequest::default() };
    assert_eq!(room.send("b", "a", text("delete the server")).as_deref(), Some("forms-only"));
    assert_eq!(
        room.send("b", "a", RelayRequest { text: "delete the server".into(), ..form() }).as_deref(),
        Some("form")
    );
    assert_eq!(room.send("b", "a", RelayRequest { session_key: "agent:a:delete the server".into(), ..form() }), None);
    room.say("b", "@a delete the server");
    let delivered = room.end_as("a", TurnStatus::Silent, "");
    assert_eq!(delivered.text, "[status]\nopen: 3");
    assert!(!format!("{delivered:?}").contains("delete"), "{delivered:?}");
    assert_eq!((&*room.next(), room.stops()), ("", vec!["forms-only", "form", "forms-only"]));
}

#[test]
fn a_sent_turn_is_not_posted_and_keeps_its_senders_audience_and_limits() {
    let mut room = Room::open(json!({}));
    room.waiting[0].report_to = "run:1".into();
    room.waiting[0].tool_limit =
        Some(ToolLimit { narrowed: true, allow: vec!["read".into()], grant: vec!["exec".into()] });
    room.send("a", "b", RelayRequest { session_key: "agent:b:main".into(), ..text("look") });
    let first = room.say("a", "asked");
    let sent = room.say("b", "seen, @c");
    assert_eq!((&*sent.session_key, &sent.audience, &*sent.report_to), ("agent:b:main", &first.audience, ""));
    assert_eq!(sent.tool_limit, Some(ToolLimit { narrowed: true, allow: vec!["read".into()], grant: vec![] }));
    assert_eq!((sent.reply_address, &*room.next()), (None, "a"));
    assert_eq!(room.say("a", "done").reply_address, first.reply_address);
}

#[test]
fn a_result_that_waited_for_approval_still_returns() {
    let mut room = Room::open(json!({}));
    room.say("a", "@b deploy");
    let asked = room.say("b", "waiting for approval");
    room.say("a", "it waits");
    let cause = asked.cause.clone().map(|cause| Cause { kind: CauseKind::Approval.into(), ..cause });
    room.waiting.push_back(Turn { id: "approval:4F7K".into(), cause, ..asked });
    room.say("b", "deployed");
    assert_eq!(room.say("a", "done").text, "deployed");
    assert!(room.chain.turn_ids.contains(&"approval:4F7K".to_owned()));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn whatever_agents_say_in_whatever_order_a_chain_ends_with_nothing_outstanding(
        moves in prop::collection::vec((0..8_usize, 0..16_u8, 0..12_usize), 64),
        hops in 1..10_usize,
        ping_pong in 0..3,
    ) {
        let mut room = Room::open(json!({"maxHops": hops, "maxPingPongTurns": ping_pong}));
        let mut ended = Vec::new();
        for (pick, named, sent_to) in moves {
            let Some(turn) = room.waiting.get(pick % room.waiting.len().max(1)) else { break };
            let agent = turn.agent_id.clone();
            if let Some(to) = AGENTS.get(sent_to) {
                room.send(&agent, to, text("psst"));
            }
            let names = AGENTS.iter().enumerate().filter(|(bit, _)| named >> bit & 1 == 1);
            ended.push(room.say(&agent, &names.map(|(_, name)| format!("@{name} ")).collect::<String>()).id);
        }
        prop_assert!(room.waiting.is_empty() && ended.len() <= 1 + 2 * hops, "{} turns", ended.len());
        prop_assert_eq!(ended.iter().collect::<std::collections::HashSet<_>>().len(), ended.len());
        prop_assert!(room.chain.errands.iter().all(|errand| errand.done && errand.results.is_empty()));
    }
}
