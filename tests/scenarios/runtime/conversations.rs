use guildhall_proto::runtime::{RunTurnRequest, Session};
use guildhall_tests::{Answer, Gate, Reply, Stack, json, key};
use prost::Message;
use redis::AsyncCommands;

use super::{runtime, streamed};

#[tokio::test]
async fn a_bare_hi_is_a_small_request_with_the_persons_words_last() {
    let stack = Stack::with(json!({})).start().await;
    stack.say_as("jay", "ada", "hi").await;
    let request = stack.model.last_request();
    assert_eq!(request.texts(), ["hi"]);
    assert!(request.system.contains("Private mode") && request.system.contains("not your owner"));
    assert!(request.body.to_string().len() < 4_000, "{}", request.body);
}

#[tokio::test]
async fn two_people_never_share_a_transcript_even_under_one_session_key() {
    let stack = Stack::with(json!({ "session": { "dmScope": "main" } })).start().await;
    stack.say_as("jay", "ada", "my secret").await;
    stack.say_as("mina", "ada", "what did jay say?").await;
    assert_eq!(stack.model.last_request().texts(), ["what did jay say?"]);
    stack.say_as("jay", "ada", "and me?").await;
    assert_eq!(stack.model.last_request().texts(), ["my secret", "ok", "and me?"]);
}

#[tokio::test]
async fn a_caller_who_brings_the_history_leaves_no_session() {
    let stack = Stack::with(json!({})).start().await;
    let said = [("system", "Speak Korean."), ("user", "one"), ("assistant", "하나"), ("user", "two")];
    let body =
        json!({ "model": "ada", "messages": said.map(|(role, content)| json!({ "role": role, "content": content })) });
    assert_eq!(Answer::read(stack.completion(&body).send().await.unwrap()).await.text, "ok");
    let request = stack.model.last_request();
    assert_eq!(request.texts(), ["one", "하나", "two"]);
    assert!(request.system.ends_with("Speak Korean."));
    assert_eq!(stack.cli(&["sessions", "--json"]).await.json()["sessions"], json!([]));
}

#[tokio::test]
async fn new_starts_afresh_and_what_follows_it_is_the_first_message() {
    let stack = Stack::with(json!({})).start().await;
    stack.say("ada", "one").await;
    assert_eq!(stack.say("ada", "/new").await.text, "Started a new conversation.");
    stack.say("ada", "two").await;
    assert_eq!(stack.say("ada", "/new three").await.text, "ok");
    stack.say("ada", "four").await;
    let requests = stack.model.requests();
    assert_eq!(
        requests.iter().map(|request| request.texts().join(" ")).collect::<Vec<_>>(),
        ["one", "two", "three", "three ok four"]
    );
}

#[tokio::test]
async fn a_session_starts_afresh_after_its_idle_time_or_the_daily_hour() {
    for reset in [json!({ "mode": "idle", "idleMinutes": 600 }), json!({ "mode": "daily" })] {
        let stack = Stack::with(json!({ "session": { "reset": reset } })).start().await;
        stack.say("ada", "yesterday").await;
        // There is no other way to let a day pass.
        let mut redis = stack.redis.connection().await;
        let keys: Vec<String> = redis.keys(key("session:*")).await.unwrap();
        let mut session = Session::decode(&*redis.hget::<_, _, Vec<u8>>(&keys[0], "info").await.unwrap()).unwrap();
        session.update_time.as_mut().unwrap().seconds -= 25 * 60 * 60;
        redis.hset::<_, _, _, ()>(&keys[0], "info", session.encode_to_vec()).await.unwrap();

        stack.say("ada", "today").await;
        assert_eq!(stack.model.last_request().texts(), ["today"]);
        let notes = guildhall_tests::eventually("the notes", async || stack.model.upkeep_requests().pop()).await;
        assert_eq!(notes.texts()[..2], ["yesterday", "ok"]);
    }
}

#[tokio::test]
async fn status_is_answered_by_code_and_shows_the_days_spending_to_the_owner_alone() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.script([Reply::text("hi").usage(500, 250)]);
    stack.say("ada", "hi").await;
    let status = stack.say("ada", "/status").await.text;
    for fact in ["`fake/scripted`", "Conversation: 1 turn", "Queue mode: burst", "Spent today: $0.0010 of $20.00"] {
        assert!(status.contains(fact), "{status}");
    }
    assert!(!stack.say_as("mina", "ada", "/status").await.text.contains("today"));
    assert_eq!(stack.model.requests().len(), 1);
}

#[tokio::test]
async fn silence_thinking_and_text_beside_a_call_are_not_delivered() {
    let stack = Stack::with(json!({})).start().await;
    let beside = Reply::call("memory_search", json!({ "query": "x" })).saying("Let me search.");
    stack.model.script([
        beside,
        Reply::text("<think>hmm</think>\nFound nothing."),
        Reply::text("NO_REPLY"),
        Reply::text("NO_REPLY"),
    ]);
    assert_eq!(stack.say("ada", "find x").await.text, "Found nothing.");
    assert_eq!(stack.cli(&["chat", "ada", "thanks", "--json"]).await.json()["status"], "silent");
    assert_eq!(streamed(&stack, "thanks").await.0, "");
}

#[tokio::test]
async fn an_agent_can_be_made_to_open_each_conversation_with_its_emoji() {
    let agent = json!({ "id": "ada", "identity": { "emoji": "🔔", "greetWithEmoji": true } });
    let stack = Stack::with(json!({ "agents": { "list": [agent] } })).start().await;
    assert_eq!(streamed(&stack, "hi").await.0, "🔔 ok");
    assert_eq!(streamed(&stack, "again").await.0, "ok");
}

#[tokio::test]
async fn run_turn_answers_a_repeated_request_once_and_refuses_an_unknown_agent() {
    let stack = Stack::with(json!({})).start().await;
    let request = RunTurnRequest {
        agent_id: "ada".to_owned(),
        text: "hi".to_owned(),
        request_id: "1".to_owned(),
        ..Default::default()
    };
    let first = runtime(&stack).run_turn(request.clone()).await.unwrap().into_inner();
    assert_eq!(runtime(&stack).run_turn(request.clone()).await.unwrap().into_inner(), first);
    assert_eq!((first.result.unwrap().text.as_str(), stack.model.requests().len()), ("ok", 1));
    let unknown = runtime(&stack).run_turn(RunTurnRequest { agent_id: "eve".to_owned(), ..request }).await.unwrap_err();
    assert_eq!(unknown.code(), tonic::Code::NotFound);
}

#[tokio::test]
async fn run_turn_keeps_to_the_cap_on_waiting_messages() {
    let (stack, gate) = (Stack::with(json!({ "messages": { "queue": { "cap": 1 } } })).start().await, Gate::new());
    stack.model.script([Reply::text("first").held(&gate)]);
    let request = RunTurnRequest { agent_id: "ada".to_owned(), text: "hi".to_owned(), ..Default::default() };
    let run = async || runtime(&stack).run_turn(request.clone()).await;
    let (first, second) = tokio::join!(run(), async {
        stack.model.wait_requests(1).await;
        let second = tokio::time::timeout(guildhall_tests::PATIENCE, run()).await.unwrap();
        gate.open();
        second
    });
    assert_eq!(first.unwrap().into_inner().result.unwrap().text, "first");
    assert_eq!(second.unwrap_err().code(), tonic::Code::ResourceExhausted);
}

#[tokio::test]
async fn a_transcript_and_its_archive_expire_after_their_days() {
    let stack = Stack::with(super::defaults(json!({ "transcriptDays": 2, "maxOutputTokens": 300 }))).start().await;
    stack.say("ada", "one").await;
    stack.say("ada", "/new two").await;
    assert_eq!(stack.model.last_request().max_tokens, Some(300));
    let mut redis = stack.redis.connection().await;
    for pattern in ["session:*", "sessions:*", "transcript:*", "archive:*"] {
        let keys: Vec<String> = redis.keys(key(pattern)).await.unwrap();
        let seconds: i64 = redis.ttl(&keys[0]).await.unwrap();
        assert_eq!((seconds - 1) / (24 * 60 * 60), 1, "{pattern}");
    }
}
