use guildhall_proto::gateway::{CreateTokenRequest, admin_service_client::AdminServiceClient};
use guildhall_proto::scorer::{ScoreRequest, scorer_service_client::ScorerServiceClient};
use guildhall_tests::{Answer, Stack, http, json};
use tonic::Code;

async fn say(stack: &Stack, token: &str, user: Option<&str>) -> Answer {
    let body = json!({ "model": "ada", "user": user, "messages": [{ "role": "user", "content": "hi" }] });
    let request = http().post(stack.url("/v1/chat/completions")).bearer_auth(token).json(&body);
    Answer::read(request.send().await.unwrap()).await
}

async fn create(stack: &Stack, name: &str, role: &str) -> String {
    stack.cli(&["token", "create", name, "--role", role]).await.ok().stdout.trim().to_owned()
}

#[tokio::test]
async fn a_named_token_speaks_only_as_its_holder_until_it_is_revoked() {
    let builder = Stack::with(json!({ "owners": ["api:jay"] })).file("workspaces/ada/USER.md", "Jay's secret");
    let stack = builder.start().await;
    let token = create(&stack, "mina", "chat").await;
    for user in [None, Some("mina")] {
        assert_eq!(say(&stack, &token, user).await.status, 200);
        assert!(!stack.model.last_request().contains("Jay's secret"));
    }
    assert_eq!(say(&stack, &token, Some("jay")).await.status, 403);
    stack.say_as("jay", "ada", "hi").await;
    assert!(stack.model.last_request().contains("Jay's secret"));

    let listed = stack.cli(&["token", "list", "--json"]).await;
    assert!(listed.json()["tokens"][0]["name"] == "mina" && !listed.stdout.contains(&token));
    assert_eq!(stack.cli(&["token", "create", "mina"]).await.code, 1);
    stack.cli(&["token", "revoke", "mina"]).await.ok();
    for refused in [&token, "wrong", ""] {
        assert_eq!(say(&stack, refused, None).await.status, 401);
    }
}

#[tokio::test]
async fn each_role_reaches_only_its_own_calls() {
    let stack = Stack::with(json!({})).start().await;
    let denied = Some(Code::PermissionDenied);
    for (role, scoring, minting) in [("chat", denied, denied), ("member", None, denied), ("operator", None, None)] {
        let token = create(&stack, role, role).await;
        let article = ScoreRequest { text: "# Title".into(), ..ScoreRequest::default() };
        let scored = ScorerServiceClient::new(stack.channel_as("scorer", &token)).score(article).await;
        let another = CreateTokenRequest { name: "another".into(), role: 3 };
        let minted = AdminServiceClient::new(stack.channel_as("gateway", &token)).create_token(another).await;
        assert_eq!((scored.err().map(|it| it.code()), minted.err().map(|it| it.code())), (scoring, minting), "{role}");
    }
}
