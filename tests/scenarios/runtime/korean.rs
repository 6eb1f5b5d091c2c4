//! What code says in a turn is in the team's language. The model's instructions and the log stay English.

use guildhall_tests::{Reply, Stack, json};

use super::in_chat;

#[tokio::test]
async fn commands_and_the_receipt_line_are_korean() {
    let stack = Stack::with(json!({ "language": "ko" })).start().await;
    stack.model.script([Reply::call("write", json!({ "path": "a.md", "content": "x" })), Reply::text("저장했습니다.")]);
    assert_eq!(
        stack.say("ada", "저장해 줘").await.text,
        "저장했습니다.\n\n⚠ `write` 도구 호출이 거부되었습니다 (도구 0개 실행, 파일 0개 변경)"
    );
    assert!(stack.say("ada", "/status").await.text.contains("대화: 턴 1개"));
    assert_eq!(stack.say("ada", "/new").await.text, "새 대화를 시작했습니다.");
}

#[tokio::test]
async fn a_limit_is_korean_for_people_and_english_for_the_model_and_the_log() {
    let budget = json!({ "stepsPerTurn": 3, "usdPerTurn": 1 });
    let (chat, stack) = in_chat(json!({ "language": "ko", "agents": { "defaults": { "budget": budget } } })).await;
    stack.model.respond(|request| Reply::call("memory_search", json!({ "query": request.messages.len().to_string() })));
    chat.say("mina", "책을 써 줘.").send();

    let stopped = chat.wait_post(|post| post.dm_with.is_none()).await;
    assert!(stopped.text.starts_with("이 턴에 허용된 3단계를 모두 사용하여 중단했습니다"), "{stopped:?}");
    chat.wait_post(|post| post.dm_with.is_some() && post.text.contains("한도에 걸려 끝났습니다")).await;
    assert!(stack.model.last_request().contains("You are near a limit: this turn's 3 steps are nearly used up."));
    assert!(stack.logs().contains("ended at a limit. I stopped"));
}
