//! Starting a run by a webhook, a command or a tool, with inputs.

use guildhall_tests::webhooks::{answer, from_github};
use guildhall_tests::{Reply, Stack, Value, eventually, http, json};

use super::support::*;

const GREET: &str = r#"{
  webhook: {secret: "${HOOK_SECRET}"},
  inputs: {greeting: "Hello", times: 1},
  inputSchema: {type: "object", required: ["name"], properties: {name: {type: "string"}, times: {type: "integer", maximum: 3}}},
  steps: [
    {id: "make", code: "compute", value: "[inputs.greeting ~ ' ' ~ inputs.name] * inputs.times"},
    {id: "check", code: "validate", inputs: ["make"]},
    {id: "post", code: "render", inputs: ["check"], template: "{{ output }}"},
  ],
  output: {type: "array"},
  delivery: {to: "none"},
}"#;

async fn team() -> Stack {
    let builder = Stack::with(json!({"agents": {"list": [{"id": "ada", "tools": {"allow": ["workflow"]}}]}}));
    let stack = builder.env("HOOK_SECRET", "a long secret").file("workflows/greet.json5", GREET).start().await;
    stack.cli(&["workflow", "list"]).await.ok();
    stack
}

/// The posts of the runs, newest first, once there are this many.
async fn posts(stack: &Stack, count: usize) -> Vec<String> {
    let runs = eventually("the runs", async || {
        let runs = stack.cli(&["workflow", "runs", "greet", "--json"]).await.json()["runs"].as_array()?.clone();
        (runs.len() >= count && runs.iter().all(|run| run["state"] == "succeeded")).then_some(runs)
    });
    let mut posts = Vec::new();
    for run in runs.await {
        let shown = stack.cli(&["workflow", "show", run["id"].as_str().unwrap(), "--artifact", "post"]).await;
        posts.push(shown.ok().stdout.trim().to_owned());
    }
    posts
}

async fn hook(stack: &Stack, name: &str, secret: &str, body: &str) -> (u16, Value) {
    answer(from_github(stack, name, secret, body)).await
}

#[tokio::test]
async fn a_signed_webhook_starts_one_run_and_any_other_request_none() {
    let (stack, body) = (team().await, r#"{"name": "*Mina*", "greeting": "Ignored", "sender": {}}"#);
    assert_eq!(hook(&stack, "greet", "another secret", body).await.0, 401);
    assert_eq!(hook(&stack, "other", "a long secret", body).await.0, 404);
    assert_eq!(http().post(stack.url("/hooks/greet")).body(body).send().await.unwrap().status(), 401);
    let (status, refusal) = hook(&stack, "greet", "a long secret", r#"{"name": "Mina", "times": 9}"#).await;
    assert!(status == 400 && refusal.to_string().contains("/times"), "{refusal}");

    let (status, first) = hook(&stack, "greet", "a long secret", body).await;
    assert_eq!((status, posts(&stack, 1).await), (202, vec![r"Hello \*Mina\*".to_owned()]));
    stack.cli(&["workflow", "promote", "greet", "--override", "To begin."]).await.ok();
    let (_, again) = hook(&stack, "greet", "a long secret", body).await;
    assert_eq!((&again["runs"], &again["duplicate"]), (&first["runs"], &json!(true)));
    assert!(stack.cli(&["explain", again["id"].as_str().unwrap()]).await.ok().stdout.contains("(replayed)"));

    stack.write("workflows/greet.json5", GREET.replace("{{ output }}", "{{ output }}!"));
    stack.cli(&["workflow", "list"]).await.ok();
    let (_, both) = hook(&stack, "greet", "a long secret", r#"{"name": "Jay"}"#).await;
    assert_eq!(
        (both["runs"].as_array().unwrap().len(), posts(&stack, 3).await.len()),
        (2, 3),
        "the shadow version runs too"
    );
}

#[tokio::test]
async fn typed_inputs_are_checked_against_the_schema() {
    let stack = team().await;
    let test = async |inputs: &[&str]| {
        let inputs = inputs.iter().flat_map(|input| ["--input", input]);
        stack.cli(&["workflow", "test", "greet", "--json"].into_iter().chain(inputs).collect::<Vec<_>>()).await
    };
    assert_eq!(test(&["name=007", "times=2"]).await.ok().json()["text"], "Hello 007, Hello 007");
    for (inputs, said) in [
        (&[][..], "\"name\" is a required"),
        (&["nmae=x"], "did you mean \"name\""),
        (&["name=x", "greeting=Hi"], "takes no input"),
    ] {
        let refused = test(inputs).await;
        assert!(refused.code != 0 && refused.stderr.contains(said), "{refused:?}");
    }
}

#[tokio::test]
async fn an_agent_starts_a_run_for_an_owner_at_once_and_for_anyone_else_when_approved() {
    let stack = team().await;
    let start = |name| {
        [
            Reply::call("workflow", json!({"action": "run", "name": "greet", "inputs": {"name": name}})),
            Reply::text("ok"),
        ]
    };
    stack.model.script([Reply::call("workflow", json!({"action": "list"}))].into_iter().chain(start("Jay")));
    stack.say("ada", "Greet Jay.").await;
    assert!(stack.model.last_request().tool_results()[0].contains("inputSchema"));
    assert_eq!(posts(&stack, 1).await, ["Hello Jay"]);

    stack.model.script(start("Mina"));
    stack.say_as("mina", "ada", "Greet me.").await;
    let id = waiting_call(&stack).await;
    assert_eq!(posts(&stack, 1).await.len(), 1);
    stack.model.respond(|_| Reply::text("ok"));
    stack.cli(&["approvals", "approve", &id]).await.ok();
    assert_eq!(posts(&stack, 2).await[0], "Hello Mina");
}
