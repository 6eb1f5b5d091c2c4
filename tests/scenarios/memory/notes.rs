use guildhall_proto::memory::Layer;
use guildhall_tests::{Stack, eventually, json};

use super::{call, search, write_note};

#[tokio::test]
async fn an_edit_to_a_prompt_file_shows_in_the_next_turn() {
    let stack = Stack::with(json!({})).file("workspaces/ada/SOUL.md", "Speak like a pirate.").start().await;
    stack.say("ada", "hi").await;
    assert!(stack.model.last_request().system.contains("Speak like a pirate."));

    stack.write("workspaces/ada/SOUL.md", "Speak like a knight.");
    stack.write("workspaces/ada/TOOLS.md", "The printer is upstairs.");
    stack.say("ada", "hi").await;
    let system = stack.model.last_request().system;
    assert!(system.contains("like a knight") && system.contains("printer is upstairs") && !system.contains("pirate"));
}

#[tokio::test]
async fn an_agent_finds_its_korean_notes_by_words_without_their_endings() {
    let stack = Stack::with(json!({})).start().await;
    call(&stack, None, "memory_write", json!({ "text": "회의록을 저장했다" })).await;
    call(&stack, None, "memory_write", json!({ "text": "배포는 금요일이다", "layer": "long-term" })).await;

    let system = stack.model.last_request().system;
    assert!(!system.contains("회의록"), "a daily log is never in the prompt");
    assert!(call(&stack, None, "memory_search", json!({ "query": "회의록" })).await.contains("회의록을 저장했다"));
    assert!(stack.model.last_request().system.contains("배포는 금요일이다"));

    let hit = &search(&stack, "owner", "배포").await["hits"][0];
    let lines = json!({ "path": hit["path"], "from": hit["startLine"], "lines": 1 });
    let line = format!("- {} 배포는 금요일이다", hit["date"].as_str().unwrap());
    assert_eq!(call(&stack, None, "memory_get", lines).await, line);
}

#[tokio::test]
async fn search_follows_what_a_person_edits_and_outlives_its_index() {
    let stack =
        Stack::with(json!({})).file("workspaces/ada/memory/plans.md", "# Plans\nShip on Friday\n").start().await;
    assert_eq!(search(&stack, "owner", "friday").await["hits"][0]["path"], "memory/plans.md");

    stack.write("workspaces/ada/memory/plans.md", "# Plans\nShip on Monday\n");
    assert_eq!(search(&stack, "owner", "friday").await["hits"], json!([]));

    // Emptied in place, while the service has them mapped.
    for file in stack.path("data/memory/ada/owner/keywords").read_dir().unwrap() {
        std::fs::write(file.unwrap().path(), "").unwrap();
    }
    assert_eq!(search(&stack, "owner", "monday").await["hits"][0]["snippet"], "# Plans\nShip on Monday");
    assert_eq!(stack.cli(&["memory", "reindex", "--json"]).await.ok().json()["indexes"][0]["chunks"], 1);
}

#[tokio::test]
async fn an_old_log_moves_to_the_archive_and_is_still_found() {
    let stack = Stack::with(json!({})).file("workspaces/ada/memory/2020-01-01.md", "the lease ends").start().await;
    eventually("the log to move", async || stack.path("workspaces/ada/memory/archive/2020-01-01.md").exists()).await;
    assert_eq!(search(&stack, "owner", "lease").await["hits"][0]["path"], "memory/archive/2020-01-01.md");
}

#[tokio::test]
async fn status_names_each_file_that_is_skipped() {
    let stack = Stack::with(json!({}))
        .file("workspaces/ada/MEMORY.md", "fine")
        .file("workspaces/ada/memory/photo.png", b"\x89PNG\0\0")
        .file("workspaces/ada/memory/huge.md", "word ".repeat(500_000))
        .file("workspaces/ada/SOUL.md", b"\xb1\xd4\xc4\xa2")
        .start()
        .await;
    let status = stack.cli(&["memory", "status"]).await;
    assert_eq!(status.code, 1);
    for line in ["memory/photo.png is binary", "memory/huge.md is larger", "SOUL.md is not UTF-8"] {
        assert!(status.stdout.contains(line), "{status:?}");
    }
    assert_eq!(search(&stack, "owner", "fine").await["hits"][0]["path"], "MEMORY.md");
}

#[tokio::test]
async fn notes_written_and_searched_at_once_by_many_audiences_are_all_kept() {
    let stack = Stack::with(json!({})).start().await;
    // More audiences than the service keeps indexes open for.
    let note = async |number: usize| {
        let (audience, text) = (format!("room:discord:{}", number % 70), format!("note{number}x"));
        write_note(&stack, &audience, Layer::LongTerm, &text).await;
        let request = guildhall_proto::memory::SearchRequest {
            scope: super::scope(&audience),
            query: text.clone(),
            ..Default::default()
        };
        let hits = super::memory(&stack).search(request).await.unwrap().into_inner().hits;
        assert!(hits[0].snippet.contains(&text));
    };
    futures::future::join_all((0..140).map(note)).await;
    for room in 0..70 {
        assert_eq!(stack.read(&format!("workspaces/ada/audiences/room.discord.{room}/MEMORY.md")).lines().count(), 2);
    }
}

#[tokio::test]
async fn a_wrong_name_is_refused_with_the_remedy() {
    let stack = Stack::with(json!({})).start().await;
    for (arguments, remedy) in [
        (&["memory", "search", "x", "--agent", "adda"][..], "did you mean \"ada\""),
        (&["memory", "search", "x", "--audience", "kim"], "person:<channel>:<id>"),
        (&["memory", "search", " "], "a query must have 1 to"),
        (&["memory", "forget", "kim"], "write them as <channel>:<id>"),
        (&["skills", "workshop", "apply", "abc"], "workshop list"),
    ] {
        let refused = stack.cli(arguments).await;
        assert!(refused.code == 1 && refused.stderr.contains(remedy), "{refused:?}");
    }
}
