use guildhall_proto::runtime::{ForgetPersonRequest, GetTranscriptRequest, ListSessionsRequest, SessionName};
use guildhall_tests::{Reply, Stack, json, key};
use redis::AsyncCommands;

use super::{latest_session, note, runtime};

#[tokio::test]
async fn a_session_can_be_listed_shown_reset_and_exported() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.script([note("금요일 배포"), Reply::text("적었어요.\n```\n# not a heading")]);
    stack.say_as("jay", "ada", "기억해 줘").await;
    let key = latest_session(&stack).await;

    let listed = stack.cli(&["sessions", "list"]).await.ok().stdout;
    assert!(listed.contains(&key) && listed.contains("person:api:jay") && listed.contains("fake/scripted"), "{listed}");
    let shown = stack.cli(&["sessions", "show", &key]).await.ok().stdout;
    assert!(
        ["api:jay: 기억해 줘", "> memory_write", "< ok: ", "ada: 적었어요."].iter().all(|it| shown.contains(it)),
        "{shown}"
    );

    assert_eq!(stack.cli(&["sessions", "reset", &key, "--json"]).await.json(), json!({ "archivedTurns": 1 }));
    stack.say_as("jay", "ada", "again").await;
    assert_eq!(stack.model.last_request().texts(), ["again"]);
    assert_eq!(stack.cli(&["sessions", "show", &key, "--json"]).await.json()["turns"].as_array().unwrap().len(), 1);
    let exported = stack.cli(&["sessions", "export", &key]).await.ok().stdout;
    assert!(
        exported.contains("````text\n적었어요.\n```\n# not a heading\n````") && exported.contains("again"),
        "{exported}"
    );

    let missing = stack.cli(&["sessions", "show", "agent:ada:*"]).await;
    assert!(missing.code == 1 && missing.stderr.contains("sessions list"), "{missing:?}");
}

#[tokio::test]
async fn a_key_that_two_people_have_needs_its_audience() {
    let stack = Stack::with(json!({ "session": { "dmScope": "main" } })).start().await;
    stack.say_as("jay", "ada", "from jay").await;
    stack.say_as("mina", "ada", "from mina").await;
    let key = latest_session(&stack).await;
    let ambiguous = stack.cli(&["sessions", "show", &key]).await;
    assert!(ambiguous.code == 1 && ambiguous.stderr.contains("person:api:jay, person:api:mina"), "{ambiguous:?}");
    let shown = stack.cli(&["sessions", "show", &key, "--audience", "person:api:jay"]).await.ok().stdout;
    assert!(shown.contains("from jay") && !shown.contains("from mina"));
}

#[tokio::test]
async fn pages_of_sessions_and_of_a_transcript_miss_and_repeat_nothing() {
    let stack = Stack::with(json!({ "agents": { "list": [{ "id": "ada" }, { "id": "bo" }] } })).start().await;
    for (user, agent) in [("a", "ada"), ("b", "bo"), ("c", "ada"), ("d", "bo")] {
        stack.say_as(user, agent, "hi").await;
    }
    for text in ["1", "2", "3", "/new 4", "5"] {
        stack.say_as("e", "ada", text).await;
    }
    let mut request = ListSessionsRequest { agent_id: "ada".to_owned(), page_size: 2, ..Default::default() };
    let first = runtime(&stack).list_sessions(request.clone()).await.unwrap().into_inner();
    request.page_token = first.next_page_token;
    let second = runtime(&stack).list_sessions(request).await.unwrap().into_inner();
    let audiences: Vec<&str> = first.sessions.iter().chain(&second.sessions).map(|it| it.audience.as_str()).collect();
    assert_eq!(
        (audiences, second.next_page_token.as_str()),
        (vec!["person:api:e", "person:api:c", "person:api:a"], "")
    );

    let session = Some(SessionName { session_key: first.sessions[0].session_key.clone(), audience: String::new() });
    let mut request = GetTranscriptRequest { session, include_archive: true, page_size: 3, page_token: String::new() };
    for expected in [&["3", "4", "5"][..], &["1", "2"]] {
        let page = runtime(&stack).get_transcript(request.clone()).await.unwrap().into_inner();
        assert_eq!(page.exchanges.iter().map(|it| &it.inputs[0].text).collect::<Vec<_>>(), expected);
        request.page_token = page.next_page_token;
    }
    assert_eq!(request.page_token, "");
}

#[tokio::test]
async fn the_context_report_says_what_is_sent_and_what_is_withheld_from_this_audience() {
    let builder = Stack::with(json!({ "agents": { "defaults": { "bootstrapMaxChars": 300 } } }));
    let stack = builder
        .file("workspaces/ada/SOUL.md", "Be kind. ".repeat(100))
        .file("workspaces/ada/USER.md", "Likes tea.")
        .start()
        .await;
    stack.say_as("jay", "ada", "hi").await;
    let key = latest_session(&stack).await;
    let report = stack.cli(&["sessions", "show", &key, "--context", "--json"]).await.json();
    let named = |list: &str, name: &str| report[list].as_array().unwrap().iter().find(|it| it["name"] == name).cloned();
    assert!(named("parts", "SOUL.md").unwrap()["note"].as_str().unwrap().contains("cut to its budget of 300"));
    assert!(named("parts", "USER.md").is_none() && named("withheld", "USER.md").is_some(), "{report}");

    let system = report["parts"].as_array().unwrap().iter().take_while(|part| part["name"] != "Tools");
    let bytes: u64 = system.map(|part| part["bytes"].as_u64().unwrap() + 2).sum();
    assert_eq!(bytes - 2, stack.model.last_request().system.len() as u64);
    assert!(stack.cli(&["sessions", "show", &key, "--context"]).await.ok().stdout.contains("WITHHELD"));
}

#[tokio::test]
async fn usage_adds_up_by_agent_model_and_room_with_each_day() {
    let stack = Stack::with(json!({ "agents": { "list": [{ "id": "ada" }, { "id": "bo" }] } })).start().await;
    stack.model.script([
        Reply::text("a").usage(1_000, 100),
        Reply::text("b").usage(2_000, 200),
        Reply::text("c").usage(500, 50),
    ]);
    stack.say("ada", "hi").await;
    stack.say_as("jay", "bo", "hi").await;
    stack.say_as("jay", "ada", "hi").await;
    let cases = [
        ("agent", json!([["bo", 0.0024], ["ada", 0.0018]])),
        ("model", json!([["fake/scripted", 0.0042]])),
        ("room", json!([["private", 0.003], ["owner", 0.0012]])),
    ];
    for (by, expected) in cases {
        let report = stack.cli(&["sessions", "usage", "--by", by, "--days", "7", "--json"]).await.json();
        let rows = report["rows"].as_array().unwrap().iter().map(|row| json!([row["name"], row["usage"]["usd"]]));
        assert_eq!(json!(rows.collect::<Vec<_>>()), expected);
        let days = report["total"]["days"].as_array().unwrap();
        assert_eq!((days.len(), days.iter().map(|day| day["calls"].as_u64().unwrap()).sum::<u64>()), (7, 3));
    }
}

#[tokio::test]
async fn forgetting_a_person_removes_their_transcripts_and_turns_and_nobody_elses() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.script([Reply::text("ok"), Reply::text("ok"), Reply::error(400)]);
    for text in ["jay-secret archived", "/new jay-secret live", "jay-secret rejected"] {
        stack.say_as("jay", "ada", text).await;
    }
    stack.say_as("mina", "ada", "mina's words").await;
    let unkept = async || stack.redis.connection().await.zcard::<_, u32>(key("unkept-turns:person:api:jay")).await;
    guildhall_tests::eventually("the notes after /new", async || unkept().await.unwrap() == 2).await;
    let forget = async |audience: &str, dry_run| {
        runtime(&stack)
            .forget_person(ForgetPersonRequest { audience: audience.to_owned(), dry_run, ..Default::default() })
            .await
    };
    assert!(forget("owner", false).await.is_err());
    for (dry_run, counts) in [(true, (1, 2)), (false, (1, 2)), (false, (0, 0))] {
        let removed = forget("person:api:jay", dry_run).await.unwrap().into_inner();
        assert_eq!((removed.sessions, removed.exchanges), counts);
    }
    let mut redis = stack.redis.connection().await;
    for pattern in ["turn:*", "session:*", "transcript:*"] {
        assert_eq!(redis.keys::<_, Vec<String>>(key(pattern)).await.unwrap().len(), 1, "{pattern}");
    }
    assert!(redis.keys::<_, Vec<String>>(key("archive:*")).await.unwrap().is_empty());
    stack.say_as("mina", "ada", "still there?").await;
    assert!(stack.model.last_request().contains("mina's words"));
}
