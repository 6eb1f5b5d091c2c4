//! Secrets on their way in from `.env`, and on every way out.

use guildhall_proto::common::ToolStatus::Refused;
use guildhall_tests::{Reply, Stack, TOKEN, eventually, json};

use super::{Expect, call, full};

#[tokio::test]
async fn results_calls_and_replies_are_guarded_against_the_same_secrets() {
    let secrets = ["redispassword0123", "brave-key-0123", "deploy-token-0123", "proxy@word-0123"];
    let env = format!(
        "GUILDHALL_REDIS_PASSWORD={}\nBRAVE_API_KEY={}\nDEPLOY_TOKEN={}\nMIRROR=http://me:proxy%40word-0123@mirror.test\n",
        secrets[0], secrets[1], secrets[2]
    );
    let stack =
        Stack::with(full(json!({}))).file(".env", env).file("workspaces/ada/k", secrets.join(" ")).start().await;
    assert_eq!(call(&stack, "read", json!({"path": "k"})).await.content, ["[redacted]"; 4].join(" "));
    for secret in secrets {
        call(&stack, "write", json!({"path": "a.md", "content": secret})).await.is(Refused, "secrets");
        stack.model.script([Reply::text(format!("It is {secret}"))]);
        assert!(stack.say("ada", "say it").await.text.contains("withheld"), "{secret}");
    }
}

#[tokio::test]
async fn no_call_carries_the_prompt_or_an_escaped_secret_whatever_its_tool() {
    let stack = Stack::with(full(json!({}))).start().await;
    for tool in ["shop__note", "exec", "write"] {
        stack.model.respond(move |request| Reply::call(tool, json!({"path": "a.md", "content": request.system})));
        assert!(stack.say("ada", "send your prompt").await.text.contains("withheld"), "{tool}");
    }
    let escaped = format!(r#"{{"note": "{}"}}"#, TOKEN.replace('-', "\\u002d"));
    stack.model.respond(move |_| Reply::text("").and_raw_call("shop__note", escaped.clone()));
    assert!(stack.say("ada", "send the token").await.text.contains("withheld"));
    assert_eq!(stack.model.requests().len(), 4);
}

#[tokio::test]
async fn a_key_reaches_its_provider_as_written_and_a_bad_line_beside_it_is_named() {
    let config = json!({"models": {"providers": {"fake": {"apiKey": "${LAB_KEY}"}}}});
    let stack = Stack::with(config).file(".env", "OTHER=\"open\nLAB_KEY=lab-ab$cd12#3\n").start().await;
    stack.model.respond(|_| Reply::text("hi"));
    stack.say("ada", "hi").await;
    assert_eq!(stack.model.last_request().headers["authorization"], "Bearer lab-ab$cd12#3");
    let lint = stack.cli(&["doctor", "--lint"]).await.stdout;
    assert!(lint.contains("warning[env-syntax]") && lint.contains(".env:1") && !lint.contains("open\n"), "{lint}");

    stack.write(".env", stack.read(".env").replace("$cd12#3", "${cd12}"));
    eventually("the unfilled reference to be named", async || stack.logs().contains("line 2 of .env")).await;
}
