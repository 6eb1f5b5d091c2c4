//! What follows from a correction: the next run, a proposal, and the weekly review.

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Reply, Stack, eventually, json};

use super::desk::*;

const NOTES: &str = r#"{
  steps: [
    {id: "write", agent: "ada", prompt: "Write."},
    {id: "check", code: "validate", inputs: ["write"]},
    {id: "post", code: "render", inputs: ["check"], template: "Today: {{ output }}"},
  ],
  output: {type: "string"},
  delivery: {to: "owner", as: "ada"},
}"#;

#[tokio::test]
async fn on_each_platform_a_reply_corrects_or_rejects_its_run_and_the_next_run_is_told() {
    for platform in [Platform::Discord, Platform::Slack, Platform::Telegram] {
        let chat = FakeChat::start(platform, &["ada"]).await;
        let config =
            json!({"channels": chat.channels(json!({})), "bindings": chat.bindings(), "owners": [chat.person("jay")]});
        let stack = Stack::with(config).file("workflows/notes.json5", NOTES).start().await;
        stack.model.respond(|_| Reply::text("\"rain\""));
        chat.connected().await;
        chat.say("jay", "/run notes").dm("ada").send();
        let post = chat.wait_post(|post| post.text.contains("Today: rain")).await;
        let reply = |text| match platform {
            Platform::Slack => chat.say("jay", text).dm("ada").thread(&post.id).send(),
            _ => chat.say("jay", text).dm("ada").reply_to(&post).send(),
        };
        reply("정정: 기온도 적어 주세요");
        chat.wait_post(|post| post.text.contains("정정으로 기록") || post.text.contains("Noted as a correction")).await;
        reply("reject: too short");
        let runs = async || stack.cli(&["workflow", "runs", "notes", "--json"]).await.json()["runs"][0].clone();
        eventually("the rejection", async || runs().await["correction"]["rejected"] == true).await;
        assert_eq!(
            (&runs().await["correction"]["note"], &runs().await["startedBy"]),
            (&json!("기온도 적어 주세요\ntoo short"), &json!(chat.person("jay")))
        );
        assert_eq!(stack.model.requests().len(), 1, "no agent answers a verdict");

        stack.cli(&["workflow", "test", "notes"]).await.ok();
        assert!(stack.model.last_request().system.contains("rejected. The owner said: 기온도 적어 주세요 too short"));
    }
}

#[tokio::test]
async fn a_recurring_correction_becomes_a_proposal_and_the_week_is_reviewed() {
    let desk = Desk::open(false).await;
    let (stack, chat) = (&desk.stack, &desk.chat);
    desk.go_live().await;
    for (day, note) in [(1, "Be brief. It is too long"), (2, "Too long again, be brief"), (3, "be brief, too long")] {
        let id = desk.day(day, 1).await[0]["id"].as_str().unwrap().to_owned();
        if day == 1 {
            chat.say("mina", "correct: leave out NAVER").thread(&desk.in_room()[0].id).mention("publisher").send();
            chat.wait_post(|post| post.text.contains("owner")).await;
        }
        chat.say("jay", &format!("/correct daily-brief {note}")).slash("publisher").send();
        chat.wait_post(|post| post.text.contains("Noted as a correction") && post.text.contains(&id)).await;
    }
    assert!(!stack.model.last_request().contains("leave out NAVER"), "only an owner corrects");
    chat.wait_post(|post| post.text.contains("proposal to change the skill")).await;
    let proposals = stack.cli(&["skills", "workshop", "list", "--json"]).await.ok().json();
    let id = proposals["proposals"][0]["id"].as_str().unwrap();
    let diff = stack.cli(&["skills", "workshop", "inspect", id]).await.ok().stdout;
    assert!(diff.contains("write-brief") && diff.contains("The owner said: Too long again, be brief"), "{diff}");
    desk.workflow(&["case", "daily-brief-20261231T230000Z", "--name", "long"]).await.ok();
    let path = "workflows/daily-brief/cases/long.json";
    stack.write(path, stack.read(path).replace("\"rejected\":", "\"avoids\": [\"moves the index\"], \"rejected\":"));
    let tried = desk.workflow(&["check", "daily-brief", "--proposal", id, "--json"]).await.ok().json();
    assert_eq!(tried["cases"][0]["verdict"], "fixed");

    desk.day(8, 1).await;
    let review = chat.wait_post(|post| post.text.contains("Review of")).await;
    for words in [
        "the last 7 days",
        "연합뉴스: unknown-time ×",
        "3 corrected",
        "Delivery: delivered",
        "Correction: be brief, too long",
    ] {
        assert!(review.dm_with.is_some() && review.text.contains(words), "{words}: {}", review.text);
    }
    desk.day(9, 1).await;
    assert_eq!(chat.posts().iter().filter(|post| post.text.contains("Review of")).count(), 1);
    assert_eq!(
        desk.workflow(&["review", "daily-brief", "--days", "30", "--json"]).await.ok().json()["runs"]
            .as_array()
            .unwrap()
            .len(),
        5
    );
}
