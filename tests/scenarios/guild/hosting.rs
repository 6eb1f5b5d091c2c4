//! The guild as an application: absent until the config has its section, and stored under its own name.

use guildhall_tests::Reply;
use guildhall_tests::key;
use guildhall_tests::platforms::{FakeChat, Platform};
use redis::AsyncCommands;

use super::*;

/// The guild's records and queues, without the team's prefix, sorted.
async fn guild_keys(stack: &Stack) -> Vec<String> {
    let keys: Vec<String> = stack.redis.connection().await.keys(key("*")).await.unwrap();
    let mut keys: Vec<String> = keys.iter().map(|name| name[key("").len()..].to_owned()).collect();
    keys.retain(|name| name.split([':', '-']).any(|word| word == "guild"));
    keys.sort();
    keys
}

#[tokio::test]
async fn a_team_without_a_guild_runs_none_of_it_until_the_section_is_added() {
    let chat = FakeChat::start(Platform::Discord, &["ada"]).await;
    let config = json!({
        "language": "ko",
        "agents": {"list": [{"id": "ada"}]},
        "tools": {"profile": "full"},
        "channels": chat.channels(json!({"requireMention": false})),
    });
    let hall = Hall(Stack::with(config).start().await);
    hall.model.respond(|_| Reply::text("I only talk."));
    chat.connected().await;
    let has_command = || chat.menu("ada").contains(&"submit".to_owned());
    let has_tool = || hall.model.last_request().tools.contains(&"guild_decide".to_owned());

    chat.say("ann", "/submit my article").send();
    chat.wait_post(|post| post.text.contains("I only talk.")).await;
    assert!(hall.model.last_request().last_user_text().ends_with("/submit my article"));
    hall.say("ada", "Which tools have you?").await;
    eventually("the menu", async || !chat.menu("ada").is_empty()).await;
    assert!(!has_command() && !has_tool());
    assert!(hall.guild(&["members"]).await.stderr.contains("this team has no guild"));
    assert_eq!(guild_keys(&hall).await, [""; 0]);

    let mut config: Value = serde_json::from_str(&hall.read("guildhall.json5")).unwrap();
    let rooms = json!({"discord": {"accountId": "ada", "submissions": chat.room_id("general")}});
    config["guild"] = json!({"herald": "ada", "rooms": rooms});
    hall.write("guildhall.json5", config.to_string());
    eventually("the guild's commands", async || has_command()).await;
    chat.connected().await;
    eventually("the guild's tool", async || {
        hall.say("ada", "And now?").await;
        has_tool()
    })
    .await;
    let requests = hall.model.requests().len();
    chat.say("ann", "/submit my article").send();
    // The guild has no language of its own here, so it answers in the team's.
    chat.wait_post(|post| post.text.contains("멤버가 아닙니다")).await;
    assert_eq!(hall.model.requests().len(), requests);
    assert!(guild_keys(&hall).await.contains(&"ready:guild:all".to_owned()));
}

#[tokio::test]
async fn the_records_have_the_keys_of_format_1() {
    let hall = Hall::without_chat(template(json!({"approval": {"agent": null}}), json!({}))).await;
    hall.submit("ann", &variant("one"), &[]).await.ok();
    hall.approve(FIRST).await;
    hall.until_stage(FIRST, "published").await;
    hall.write("drafts/a.png", "picture");
    hall.submit("bob", &(variant("two") + "![A](a.png)"), &[]).await.ok();

    let mut keys = guild_keys(&hall).await;
    // Format 1 has no samples, which are made when they are first missed.
    keys.retain(|key| key != "guild:samples");
    // Format 1 has no stamp, and the members are read whole without one.
    keys.retain(|key| key != "guild:members-stamp");
    let unpredictable = ["guild:words:", "guild:request:"];
    assert!(keys.iter().any(|key| key.starts_with(unpredictable[0])), "{keys:?}");
    keys.retain(|key| key.starts_with("guild:") && !unpredictable.iter().any(|start| key.starts_with(start)));
    let names = "count due images:SUB-002 ledger members open revision slug:one submissions text:SUB-001 text:SUB-002";
    assert_eq!(keys, names.split(' ').map(|name| format!("guild:{name}")).collect::<Vec<_>>());
}
