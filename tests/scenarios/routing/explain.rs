//! `explain`, `routes` and `/why`.

use guildhall_tests::platforms::{FakeChat, Platform, SERVER_ID};
use guildhall_tests::{Reply, Site, Stack, Value, json};

use super::{explained, settled};

const CONFIG: &str = r#"{
  agents: { list: [{ id: "mother", default: true }, { id: "herald", identity: { name: "전령" } }] },
  bindings: [{ agentId: "herald", match: { channel: "discord", accountId: "herald" } }],
  channels: { discord: { accounts: {
    herald: { token: "${NEVER_SET}", guilds: {
      "1001": { channels: {
        "2001": {},
      } },
    } },
  } } },
}"#;

fn offline() -> Site {
    Stack::text(CONFIG).offline()
}

fn event(room: &str, text: &str) -> Value {
    json!({
        "channel": "discord", "accountId": "herald", "peer": { "kind": "channel", "id": "2900" },
        "parentPeer": { "kind": "channel", "id": room }, "guildId": "1001", "roles": [], "teamId": null,
        "senderId": "42", "senderIsBot": false, "text": text, "mentions": [], "replyTo": null,
    })
}

#[tokio::test]
async fn made_up_messages_get_the_deciding_line_and_its_fix_with_no_server_or_secret() {
    let events = format!("{}\n{}\n{}\n", event("2001", "전령아 안녕"), event("2001", "hi"), event("2002", "전령아"));
    let decisions = offline().cli_with_input(&["explain", "--events", "-", "--json"], events).await.ok().json_lines();
    let brief = |decision: &Value| {
        let step = decision["steps"].as_array().unwrap().last().unwrap();
        json!([
            decision["outcome"],
            decision["agent"],
            decision["sessionKey"],
            decision["reason"],
            step["line"],
            decision["fix"]
        ])
    };
    let channels = "channels.discord.accounts.herald.guilds.1001.channels";
    let expected = [
        json!(["answer", "herald", "agent:herald:discord:channel:2900", "mentioned", 2, null]),
        json!([
            "context",
            null,
            null,
            "no-mention",
            7,
            format!("mention the bot, or set {channels}.2001.requireMention to false")
        ]),
        json!([
            "drop",
            null,
            null,
            "room-not-listed",
            6,
            format!("add \"2002\": {{}} to {channels}, or \"*\": {{}} for every other channel")
        ]),
    ];
    assert_eq!(decisions.iter().map(brief).collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn an_events_file_reads_the_same_however_it_was_saved_and_a_bad_line_is_named() {
    let (site, arguments) = (offline(), ["explain", "--events", "-", "--json"]);
    let clean = format!("{}\n{}\n", event("2001", "전령아"), event("2002", "hi"));
    let decomposed = clean.replace("전령", "\u{110c}\u{1165}\u{11ab}\u{1105}\u{1167}\u{11bc}");
    let saved = format!("\u{feff}{}", decomposed.replace('\n', "\r\n\r\n"));
    assert_eq!(
        site.cli_with_input(&arguments, saved).await.ok().stdout,
        site.cli_with_input(&arguments, &clean).await.stdout
    );

    let refused =
        site.cli_with_input(&arguments, format!("{clean}{{\"channel\":\"discord\",\"guildId\":1001}}\n")).await;
    assert_eq!((refused.code, &*refused.stdout), (2, ""));
    assert!(refused.stderr.contains("standard input:3:") && refused.stderr.contains("ids in quotes"), "{refused:?}");
}

#[tokio::test]
async fn flags_make_up_a_message_and_routes_prints_the_table() {
    let site = offline();
    let text =
        site.cli(&["explain", "--channel", "discord", "--room", "2001", "--mention", "herald"]).await.ok().stdout;
    assert!(text.contains("goes to herald (mentioned)") && text.contains("bindings[0], line 3"), "{text}");
    let private = site.cli(&["explain", "--channel", "discord", "--sender", "42", "--json"]).await.ok().json();
    assert_eq!(private["reason"], "pairing");

    let routes = site.cli(&["routes", "--agent", "herald", "--json"]).await.ok().json();
    let rows: Value =
        routes["routes"].as_array().unwrap().iter().map(|row| json!([row["place"], row["answers"]])).collect();
    assert_eq!(rows, json!([["private messages", "all"], ["channel 2001 of server 1001", "mentions"]]));
}

#[tokio::test]
async fn a_mention_in_an_unlisted_room_is_stored_logged_and_explained_by_its_link() {
    for platform in Platform::ALL {
        let chat = FakeChat::start(platform, &["ada"]).await;
        let stack =
            Stack::with(json!({ "channels": chat.channels(json!({})), "owners": [chat.person("jay")] })).start().await;
        chat.connected().await;
        let (said, room) =
            (chat.say("kim", "the secret plan").mention("ada").room("other").send(), chat.room_id("other"));
        let link = match platform {
            Platform::Discord => format!("https://discord.com/channels/{SERVER_ID}/{room}/{}", said.native_id),
            Platform::Telegram => format!("https://t.me/c/{}/{}", room.strip_prefix("-100").unwrap(), said.native_id),
            Platform::WhatsApp => unreachable!("it has no rooms"),
            // Its links hold a token that only it can read.
            Platform::Feishu => said.native_id.clone(),
            Platform::Slack => format!("https://acme.slack.com/archives/{room}/p{}", said.native_id.replace('.', "")),
        };
        let found = explained(&stack, &link).await;
        assert_eq!(
            json!([found["messageId"], found["outcome"], found["reason"]]),
            json!([said.id, "drop", "room-not-listed"])
        );
        let step = found["steps"].as_array().unwrap().last().unwrap();
        let path = step["configPath"].as_str().unwrap();
        let line =
            stack.read("guildhall.json5").lines().nth(step["line"].as_u64().unwrap() as usize - 1).unwrap().to_owned();
        assert!(line.contains(path.rsplit('.').next().unwrap()), "{path} is not on: {line}");
        assert_eq!(stack.cli(&["explain", "--recent", "--json"]).await.json()["messages"][0]["messageId"], said.id);

        chat.say("kim", "/why").room("other").send();
        chat.say("jay", "/why").room("other").send();
        let answer = chat.wait_posts(1).await.remove(0);
        assert!(answer.text.contains("room-not-listed") && answer.text.contains(path), "{answer:?}");
        chat.say("jay", &format!("/why {}", said.id)).send();
        assert!(chat.wait_posts(2).await[1].text.contains("ask me in private"));
        let logs = stack.logs();
        assert!(logs.lines().any(|line| line.contains(&said.id) && line.contains(path)), "{logs}");
        assert!(!logs.contains("secret plan") && stack.model.requests().is_empty());
    }
}

#[tokio::test]
async fn an_answered_message_shows_its_turn_tools_and_delivery() {
    let chat = FakeChat::start(Platform::Discord, &["ada"]).await;
    let stack = Stack::with(json!({ "channels": chat.channels(json!({})) }))
        .file("workspaces/ada/SOUL.md", "Kind.")
        .start()
        .await;
    stack.model.script([Reply::call("read", json!({ "path": "SOUL.md" })), Reply::text("I am kind.")]);
    chat.connected().await;
    let said = chat.say("kim", "who are you?").mention("ada").send();
    let post = chat.wait_posts(1).await.remove(0);
    settled(&stack).await;
    let turn = &explained(&stack, &said.id).await["turns"][0];
    assert_eq!(
        json!([
            turn["agent"],
            turn["status"],
            turn["tools"],
            turn["delivery"]["status"],
            turn["delivery"]["postedIds"]
        ]),
        json!(["ada", "answered", [{ "tool": "read", "status": "ok" }], "sent", [post.id]])
    );
    let missing = stack.cli(&["explain", "discord:1"]).await;
    assert!(missing.code == 1 && missing.stderr.contains("channels status --probe"), "{missing:?}");
}

#[tokio::test]
async fn an_unknown_agent_is_a_stored_drop_that_names_the_agents() {
    let stack = Stack::with(json!({})).start().await;
    let answer = stack.say_as("jay", "adda", "hi").await;
    assert!(answer.status == 404 && answer.text.contains("The agents are: ada"), "{answer:?}");
    let recent = stack.cli(&["explain", "--recent", "--json"]).await.json();
    assert_eq!(recent["messages"][0]["reason"], "unknown-agent");
    assert_eq!(stack.say_as("Jay", "ada", "/whoami").await.text, "You are `api:Jay`, not an owner.");
    assert!(stack.model.requests().is_empty());
}
