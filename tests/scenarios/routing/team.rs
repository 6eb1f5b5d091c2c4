//! The `team` template in one room, on each platform, with five bots and with one.

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Gate, Reply, Stack, StackBuilder, Value, json};

use super::{explained, role, settled};

const ROLES: [&str; 5] = ["commander", "strategist", "engineer", "creator", "thinker"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bots {
    Five,
    One,
}

impl Bots {
    pub const BOTH: [Self; 2] = [Self::Five, Self::One];
}

async fn prepare(platform: Platform, bots: Bots, mut changes: Value) -> (FakeChat, StackBuilder) {
    let chat = FakeChat::start(platform, if bots == Bots::Five { &ROLES } else { &["team"] }).await;
    changes["owners"] = json!([chat.person("jay")]);
    if bots == Bots::Five {
        changes["channels"] = chat.channels(json!({ "requireMention": true }));
        let rooms = ["guilds", "groups", "channels", "groups"]
            [Platform::ALL.iter().position(|known| *known == platform).unwrap()];
        let listening = chat.channels(json!({ "requireMention": false }))[platform.name()][rooms].take();
        changes["channels"][platform.name()]["accounts"]["commander"][rooms] = listening;
        changes["bindings"] = chat.bindings();
    } else {
        changes["channels"] = chat.channels(json!({ "requireMention": false, "agents": ROLES[1..] }));
    }
    (chat, Stack::template("team", changes))
}

/// The Commander listens, and the others wait to be named.
pub async fn team(platform: Platform, bots: Bots, changes: Value) -> (FakeChat, Stack) {
    let (chat, builder) = prepare(platform, bots, changes).await;
    let stack = builder.start().await;
    chat.connected().await;
    (chat, stack)
}

/// Who each post is from, as the room sees it: by its bot, or by the name that one bot puts in front.
pub fn speakers(chat: &FakeChat, bots: Bots) -> Vec<String> {
    let label =
        |text: &str| ROLES.into_iter().find(|role| text.split(':').next().unwrap().to_lowercase().contains(role));
    chat.posts()
        .into_iter()
        .map(|post| if bots == Bots::Five { post.bot } else { label(&post.text).unwrap().into() })
        .collect()
}

/// Asks the room, and gives the explanation once all has ended.
async fn ask(chat: &FakeChat, stack: &Stack, text: &str) -> Value {
    let said = chat.say("kim", text).send();
    stack.model.wait_requests(1).await;
    settled(stack).await;
    explained(stack, &said.id).await
}

fn each(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[tokio::test]
async fn a_question_goes_commander_engineer_commander_in_exactly_three_posts() {
    for (platform, bots) in Platform::ALL.into_iter().flat_map(|platform| Bots::BOTH.map(|bots| (platform, bots))) {
        let (chat, stack) = team(platform, bots, json!({})).await;
        let replies = ["@Engineer find out why it is slow", "An index is missing.", "Add the index."];
        stack.model.script(replies.map(Reply::text));
        let found = ask(&chat, &stack, "why is the site slow?").await;

        assert_eq!(speakers(&chat, bots), ["commander", "engineer", "commander"], "{platform:?} {bots:?}");
        assert!(chat.posts().iter().zip(replies).all(|(post, reply)| post.text.ends_with(reply)));
        let requests = stack.model.requests();
        assert_eq!(requests.iter().map(role).collect::<Vec<_>>(), ["Commander", "Engineer", "Commander"]);
        assert!(requests[1].contains("why is the site slow?") && requests[1].contains("# Team rulebook"));
        assert_eq!(requests[2].last_user_text().matches(replies[1]).count(), 1);
        assert_eq!(each(&found["turns"], "cause"), json!([null, "hand-off", "return"]));
    }
}

#[tokio::test]
async fn two_agents_told_to_thank_each_other_forever_stop() {
    for (platform, bots) in Platform::ALL.into_iter().flat_map(|platform| Bots::BOTH.map(|bots| (platform, bots))) {
        let edges = json!([{ "from": "commander", "to": "engineer" }, { "from": "engineer", "to": "commander" }]);
        let mut changes = json!({ "tools": { "agentToAgent": { "edges": edges } } });
        changes["session"] = json!({ "agentToAgent": { "maxPingPongTurns": 1 } });
        let (chat, stack) = team(platform, bots, changes).await;
        stack.model.respond(|request| {
            Reply::text(if role(request) == "Commander" { "Thanks @engineer!" } else { "Thanks @commander!" })
        });
        let found = ask(&chat, &stack, "thank each other forever").await;

        assert!(chat.wait_posts(6).await[5].text.contains("engineer did not get this from commander"));
        assert_eq!(
            speakers(&chat, bots)[..5],
            ["commander", "engineer", "commander", "engineer", "commander"],
            "{platform:?} {bots:?}"
        );
        assert_eq!(each(&found["handOffs"], "stopped"), json!([false, false, true]));
        assert_eq!(found["handOffs"][2]["step"]["configPath"], "session.agentToAgent.maxPingPongTurns");
    }
}

#[tokio::test]
async fn with_no_ping_pong_the_commander_consults_two_roles_in_turn() {
    let (chat, stack) = team(Platform::Discord, Bots::Five, json!({})).await;
    stack
        .model
        .script(["@strategist which way?", "The first.", "@엔지니어가 만들어줘", "Built.", "Done."].map(Reply::text));
    ask(&chat, &stack, "ship it").await;
    assert_eq!(speakers(&chat, Bots::Five), ["commander", "strategist", "commander", "engineer", "commander"]);
}

#[tokio::test]
async fn two_roles_named_together_both_answer_before_one_wrap_up_though_the_router_dies() {
    let (chat, builder) = prepare(Platform::Slack, Bots::Five, json!({})).await;
    let (stack, gate) = (builder.split().start().await, Gate::new());
    let slow = gate.clone();
    stack.model.script([Reply::text("@strategist the risks, @engineer the cost")]);
    stack.model.respond(move |request| match role(request) {
        "Strategist" => Reply::text("Two risks.").held(&slow),
        "Engineer" => Reply::text("Three days."),
        _ => Reply::text("Go ahead."),
    });
    chat.connected().await;
    chat.say("kim", "should we?").send();
    chat.wait_posts(2).await;
    stack.kill("router");
    gate.open();
    chat.wait_posts(3).await;
    stack.spawn("router").await;
    settled(&stack).await;

    assert_eq!(speakers(&chat, Bots::Five), ["commander", "engineer", "strategist", "commander"]);
    let wrap_up = stack.model.last_request();
    assert!(["Two risks.", "Three days."].iter().all(|result| wrap_up.last_user_text().matches(result).count() == 1));
}

#[tokio::test]
async fn a_hand_off_with_no_edge_shows_in_explain_and_why_with_the_line_to_add() {
    let (chat, stack) = team(Platform::Telegram, Bots::One, json!({})).await;
    stack.model.script([Reply::text("@creator write it up")]);
    let found = ask(&chat, &stack, "@engineer what changed?").await;

    let line = r#"{ from: "engineer", to: "creator" }"#;
    assert!(chat.wait_posts(2).await[1].text.contains("creator did not get this from engineer"));
    let text = stack.cli(&["explain", found["messageId"].as_str().unwrap()]).await.ok().stdout;
    assert!(text.contains(line) && stack.logs().contains(line), "{text}");
    chat.say("jay", "/why").send();
    assert!(chat.wait_posts(3).await[2].text.contains(line));
}

#[tokio::test]
async fn a_bare_stop_reaches_whoever_is_at_work_and_ends_the_chain() {
    let (chat, stack) = team(Platform::Discord, Bots::Five, json!({})).await;
    stack.model.script([Reply::text("@engineer rewrite it all"), Reply::text("never").held(&Gate::new())]);
    let said = chat.say("kim", "tidy up").send();
    stack.model.wait_requests(2).await;
    let stop = chat.say("kim", "/stop").send();
    assert_eq!(explained(&stack, &stop.id).await["agents"], json!(["engineer"]));
    settled(&stack).await;
    assert_eq!(each(&explained(&stack, &said.id).await["turns"], "status"), json!(["answered", "refused"]));
    assert_eq!(speakers(&chat, Bots::Five), ["commander", "engineer"]);
}

#[tokio::test]
async fn a_chain_stays_in_the_thread_that_was_opened_for_it() {
    let chat = FakeChat::start(Platform::Discord, &ROLES).await;
    let changes = json!({ "channels": chat.channels(json!({ "autoThread": true })), "bindings": chat.bindings() });
    let stack = Stack::template("team", changes).start().await;
    chat.connected().await;
    stack.model.script(["@engineer look", "Seen.", "Fine.", "Yes."].map(Reply::text));
    let said = chat.say("kim", "check the build").mention("commander").send();
    chat.wait_posts(3).await;
    chat.say("kim", "really?").mention("engineer").thread_of(&said).send();
    assert!(chat.wait_posts(4).await.iter().all(|post| post.thread.as_ref() == Some(&said.native_id)));
    assert_eq!(chat.threads().len(), 1);
    assert!(
        stack
            .model
            .last_request()
            .messages
            .iter()
            .any(|message| message.role == "assistant" && message.text == "Seen.")
    );
}

#[tokio::test]
async fn the_template_is_sound_as_written_and_with_either_block_of_bots() {
    let site = guildhall_tests::Site::new();
    site.cli(&["init", "--template", "team"]).await.ok();
    let written = site.read("guildhall.json5");
    site.cli(&["doctor", "--lint"]).await.ok();
    let variables = site.read(".env");
    let tokens = variables.lines().filter_map(|line| line.strip_prefix('#')).filter(|line| line.ends_with("_TOKEN="));
    site.write(".env", tokens.zip(1..).map(|(line, number)| format!("{line}{number}:made-up\n")).collect::<String>());
    for heading in ["// ONE BOT FOR ALL", "// A BOT FOR EACH ROLE"] {
        let (before, rest) = written.split_once(heading).unwrap();
        let block = rest.lines().skip(1).map_while(|line| line.trim_start().strip_prefix("//"));
        let mut config = format!("{before}{}\n}}", block.collect::<Vec<_>>().join("\n"));
        for (placeholder, id) in [("SERVER", "1001"), ("CHANNEL", "2001"), ("GROUP", "-1003001"), ("SLACK", "C04AAA")] {
            config = config.replace(&format!("YOUR_{placeholder}_ID"), id);
        }
        site.write("guildhall.json5", config);
        site.cli(&["doctor", "--lint"]).await.ok();
        for (text, agent) in [("hello", "commander"), ("@사상가님 봐주세요", "thinker")] {
            let decision =
                site.cli(&["explain", "--channel", "discord", "--room", "2001", "--text", text, "--json"]).await.json();
            assert_eq!(decision["agent"], agent, "{heading}");
        }
    }
}
