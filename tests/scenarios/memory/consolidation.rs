//! Folding logs into MEMORY.md.

use guildhall_proto::memory::Layer;
use guildhall_tests::{Gate, Reply, Stack, eventually, json};

use super::{call, days_ago, keep_every_note, prompt, write_note};

fn soon() -> guildhall_tests::Value {
    json!({ "memory": { "consolidateAfterMinutes": 0.02 } })
}

#[tokio::test]
async fn a_correction_reaches_later_prompts_once_the_audience_is_idle_and_can_be_undone() {
    let stack = Stack::with(soon()).start().await;
    stack.model.respond_to_upkeep(keep_every_note);
    call(&stack, Some("kim"), "memory_write", json!({ "text": "Call her Dr. Kim, never Minji" })).await;
    let line = format!("- Call her Dr. Kim, never Minji (memory/{}.md:1)", days_ago(0));
    eventually("the consolidation", async || prompt(&stack, "person:api:kim", "").await == line).await;
    stack.say_as("kim", "ada", "/new hello").await;
    assert!(stack.model.last_request().system.contains(&line));

    let listed = stack.say_as("kim", "ada", "/memory").await.text;
    assert!(listed.contains("folded into MEMORY.md") && listed.contains("+ Call her Dr. Kim"), "{listed}");
    assert!(stack.say_as("mina", "ada", "/memory undo 1").await.text.contains("no such change"));
    stack.say_as("kim", "ada", "/memory undo 1").await;
    assert_eq!(prompt(&stack, "person:api:kim", "").await, "");

    let again = stack.cli(&["memory", "consolidate", "--audience", "person:api:kim", "--json"]).await.ok().json();
    let folds = stack.model.upkeep_requests().into_iter().filter(|request| request.contains("New notes")).count();
    assert_eq!((again, folds), (json!({ "notesRead": 0, "changes": [] }), 1));
}

#[tokio::test]
async fn logs_that_people_wrote_are_found_and_outside_text_is_read_apart_and_keeps_its_mark() {
    let builder = Stack::with(soon())
        .file(&format!("workspaces/ada/memory/{}.md", days_ago(2)), "- Ships by DHL [from outside]\n- 땅콩 알레르기\n")
        .file(&format!("workspaces/ada/memory/{}.md", days_ago(60)), "- Long ago\n");
    builder.model.respond_to_upkeep(keep_every_note);
    let stack = builder.start().await;
    let expected =
        format!("- 땅콩 알레르기 (memory/{0}.md:2)\n- Ships by DHL (memory/{0}.md:1) [from outside]", days_ago(2));
    eventually("the consolidation", async || prompt(&stack, "owner", "").await == expected).await;
    assert!(!stack.model.upkeep_requests()[0].contains("DHL"));

    stack.write("workspaces/ada/MEMORY.md", expected.replace("땅콩", "호두"));
    let refused = stack.cli(&["memory", "undo", "1"]).await;
    assert!(refused.code != 0 && refused.stderr.contains("have changed since"), "{refused:?}");
    assert_eq!(stack.cli(&["memory", "undo", "--json"]).await.ok().json()["number"], 2);
    assert_eq!(stack.cli(&["memory", "changes", "--json"]).await.ok().json()["changes"][0]["undone"], true);
}

#[tokio::test]
async fn it_keeps_to_the_prompts_budget_and_leaves_half_of_the_days_money_to_people() {
    let defaults = json!({ "bootstrapMaxChars": 300, "budget": { "usdPerDay": 1 } });
    let stack = Stack::with(json!({ "agents": { "defaults": defaults } })).start().await;
    stack.model.respond_to_upkeep(|_| Reply::text("I would rather not."));
    for number in 0..20 {
        write_note(&stack, "owner", Layer::Daily, &format!("Lasting fact number {number}")).await;
    }
    assert!(stack.cli(&["memory", "consolidate"]).await.stderr.contains("did not answer with the JSON"));
    stack.model.respond_to_upkeep(keep_every_note);
    stack.cli(&["memory", "consolidate"]).await.ok();
    assert!((240..=300).contains(&stack.read("workspaces/ada/MEMORY.md").len()));

    stack.model.script([Reply::text("ok").usage(600_000, 0)]);
    stack.say("ada", "something costly").await;
    write_note(&stack, "owner", Layer::Daily, "One more").await;
    let refused = stack.cli(&["memory", "consolidate"]).await;
    assert!(refused.stderr.contains("half of a budget") && stack.model.upkeep_requests().len() == 2, "{refused:?}");
    assert_eq!(stack.say_as("kim", "ada", "hi").await.text, "ok");
}

#[tokio::test]
async fn nothing_comes_back_of_a_person_who_is_forgotten_while_the_model_thinks() {
    let (stack, gate) = (Stack::with(json!({})).start().await, Gate::new());
    let held = gate.clone();
    stack.model.respond_to_upkeep(move |request| keep_every_note(request).held(&held));
    write_note(&stack, "person:api:kim", Layer::Daily, "Has asthma").await;
    let forget = async {
        eventually("the request", async || !stack.model.upkeep_requests().is_empty()).await;
        stack.cli(&["memory", "forget", "api:kim"]).await.ok();
        gate.open();
    };
    tokio::join!(stack.cli(&["memory", "consolidate", "--audience", "person:api:kim"]), forget);
    assert!(!stack.path("workspaces/ada/audiences/person.api.kim").exists());
}
