//! The file tools and the paths that skills spell out: `~`, `/tmp` and OpenClaw's folders.

use guildhall_proto::common::{Author, ToolStatus};
use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Reply, Stack, json};

use super::{Expect, call, full, invoke};

const KEPT: &str = "workspaces/ada/audiences/.commands/owner";

#[tokio::test]
async fn what_commands_keep_is_read_as_retold_outside_text_and_never_written() {
    let stack = Stack::with(full(json!({})))
        .file(&format!("{KEPT}/home/out/result.txt"), "from the home")
        .file(&format!("{KEPT}/tmp/result.txt"), "from tmp")
        .file(&format!("{KEPT}/browser/cookies"), "4417")
        .file("workspaces/ada/own.txt", "own")
        .start()
        .await;
    std::os::unix::fs::symlink(stack.path("guildhall.json5"), stack.path(&format!("{KEPT}/tmp/link"))).unwrap();
    let read = async |path: &str| call(&stack, "read", json!({"path": path})).await;
    for (path, text) in
        [("~/out/result.txt", "from the home"), ("/tmp/result.txt", "from tmp"), ("~/out", "result.txt")]
    {
        let result = read(path).await;
        result.is(ToolStatus::Ok, text);
        let provenance = result.receipt.unwrap().provenance.unwrap();
        assert!(provenance.author() == Author::Model && provenance.exposed_by.contains("a command left"), "{path}");
        call(&stack, "write", json!({"path": path, "content": "x"}))
            .await
            .is(ToolStatus::Refused, "change it with exec");
        let by_another = invoke(&stack, "person:api:kim", "read", json!({"path": path})).await;
        by_another.result.unwrap().is(ToolStatus::Failed, &format!("{path} does not exist"));
    }
    assert_eq!(read(stack.path("workspaces/ada/own.txt").to_str().unwrap()).await.content, "own");
    read("/tmp/link").await.is(ToolStatus::Refused, "link");
    let beside = stack.path(&format!("{KEPT}/home/../browser/cookies"));
    for path in ["~/../browser/cookies", "/tmp/../browser/cookies", beside.to_str().unwrap()] {
        assert!(!read(path).await.content.contains("4417"), "{path}");
    }
}

#[tokio::test]
async fn openclaws_paths_lead_to_the_audiences_own_files_under_the_same_rules() {
    let stack = Stack::with(full(json!({}))).file("workspaces/ada/skills/a/data.txt", "skill data").start().await;
    let by_kim = async |tool, arguments| invoke(&stack, "person:api:kim", tool, arguments).await.result.unwrap();
    for (number, top) in ["~/clawd", "/root/.openclaw/workspace", "/Users/jo/.clawdbot/workspace"].iter().enumerate() {
        let write = json!({"path": format!("{top}/notes/{number}.md"), "content": "x"});
        by_kim("write", write).await.is(ToolStatus::Ok, &format!("Wrote notes/{number}.md"));
        assert_eq!(stack.read(&format!("workspaces/ada/audiences/person.api.kim/notes/{number}.md")), "x");
    }
    let skill = "/home/node/.claude/skills/a/data.txt";
    by_kim("read", json!({"path": skill})).await.is(ToolStatus::Ok, "skill data");
    by_kim("write", json!({"path": skill, "content": "x"})).await.is(ToolStatus::Refused, "only a person");
    by_kim("read", json!({"path": "/home/node/notes.txt"})).await.is(ToolStatus::Refused, "outside the workspace");
    call(&stack, "read", json!({"path": "~/clawd/audiences"})).await.is(ToolStatus::Refused, "other conversations");
}

#[tokio::test]
async fn a_skills_result_is_sent_from_where_it_was_left() {
    let chat = FakeChat::start(Platform::Discord, &["ada"]).await;
    let mut config = full(json!({}));
    (config["channels"], config["owners"]) = (chat.channels(json!({})), json!([chat.person("jay")]));
    let team = Stack::with(config).file(&format!("{KEPT}/tmp/a.txt"), "one").file(&format!("{KEPT}/home/b.txt"), "two");
    let stack = team.start().await;
    chat.connected().await;
    stack.model.script([Reply::call("message", json!({"media": "/tmp/a.txt"})), Reply::text("Here.\nMEDIA:~/b.txt")]);
    chat.say("jay", "Send them.").dm("ada").send();
    chat.wait_post(|post| post.files.iter().any(|(name, _)| name == "b.txt")).await;
    let files: Vec<_> = chat.posts().into_iter().flat_map(|post| post.files).collect();
    assert_eq!(files, [("a.txt".to_owned(), b"one".to_vec()), ("b.txt".to_owned(), b"two".to_vec())]);
}
