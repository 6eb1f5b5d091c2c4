//! `sessions replay`.

use guildhall_proto::runtime::ReplayTurnRequest;
use guildhall_proto::runtime::runtime_service_client::RuntimeServiceClient;
use guildhall_tests::{ModelRequest, Reply, Stack, StackBuilder, Value, json};

use super::{in_chat, latest_session, note};

fn two_models() -> Value {
    let model = |id, price| json!({ "id": id, "contextWindow": 200_000, "cost": { "input": price, "output": price } });
    json!({ "models": { "providers": { "fake": { "models": [model("scripted", 1), model("other", 10)] } } } })
}

fn team() -> StackBuilder {
    Stack::with(two_models()).file("workspaces/ada/SOUL.md", "You are formal.")
}

fn read(path: &str) -> Reply {
    Reply::call("read", json!({ "path": path }))
}

/// Has the operator say something, and returns the turn's id.
async fn said(stack: &Stack, text: &str) -> String {
    format!("{}/ada", stack.say("ada", text).await.id)
}

async fn replay(stack: &Stack, arguments: &[&str]) -> Vec<Value> {
    stack.cli(&[&["sessions", "replay", "--json"], arguments].concat()).await.json_lines()
}

/// What the model is sent when this turn is replayed.
async fn sent_for(stack: &Stack, turn: &str) -> ModelRequest {
    let compared = replay(stack, &[turn]).await.remove(0);
    assert_eq!((&compared["replayed"]["status"], &compared["caveats"]), (&json!("answered"), &json!([])), "{compared}");
    stack.model.last_request()
}

#[tokio::test]
async fn a_turn_is_compared_under_another_model_and_persona_and_nothing_is_done() {
    let stack = team().file("workspaces/ada/plan.md", "금요일 배포").start().await;
    stack.model.script([read("plan.md"), note("Friday."), Reply::text("배포는 금요일 입니다.").usage(100, 10)]);
    let turn = said(&stack, "언제 배포해?").await;
    stack.write("workspaces/ada/plan.md", "changed since");
    let (key, persona) = (latest_session(&stack).await, stack.write("new.md", "\u{feff}You are a pirate.\r\n"));
    let stored = async || {
        let transcript = stack.cli(&["sessions", "export", &key, "--json"]).await.stdout;
        (transcript, stack.read("workspaces/ada/MEMORY.md"), stack.read("workspaces/ada/SOUL.md"))
    };
    let spent = async || stack.cli(&["sessions", "usage", "--json"]).await.json()["total"]["usage"]["usd"].clone();
    let (before, spent_before) = (stored().await, spent().await);

    let new_calls = || read("plan.md").and_call("write", json!({ "path": "made.md", "content": "x" }));
    stack.model.script([new_calls(), note("Friday."), Reply::text("배포는 월요일 입니다.").usage(1000, 10)]);
    let arguments = [turn.as_str(), "--model", "fake/other", "--persona", persona.to_str().unwrap()];
    let compared = replay(&stack, &arguments).await.remove(0);

    let sent = stack.model.last_request();
    assert!(sent.model == "other" && sent.system.contains("# SOUL.md\n\nYou are a pirate.\n\n#"), "{}", sent.system);
    assert!(!sent.system.contains("formal") && !sent.contains("금요일 입니다"));
    let told = sent.tool_results();
    assert!(told[0].contains("금요일 배포") && told[1].starts_with("Not run") && told[2].contains("Saved"), "{told:?}");
    assert_eq!(
        (&compared["diff"], &compared["unansweredCalls"]),
        (&json!("배포는 [-금요일-] {+월요일+} 입니다."), &json!(1))
    );
    let matched = |side: &str| -> Vec<bool> {
        compared[side]["calls"].as_array().unwrap().iter().map(|call| call["matched"] == true).collect()
    };
    assert_eq!((matched("original"), matched("replayed")), (vec![true, true], vec![true, false, true]));
    assert_eq!([&compared["original"]["model"], &compared["replayed"]["model"]], ["fake/scripted", "fake/other"]);
    assert!(stored().await == before && !stack.path("workspaces/ada/made.md").exists());
    let [cost, earlier, total] =
        [&compared["replayed"]["usage"]["usd"], &spent_before, &spent().await].map(Value::as_f64);
    assert!(cost.unwrap() >= 0.01 && (total.unwrap() - earlier.unwrap() - cost.unwrap()).abs() < 1e-9);

    stack.model.script([new_calls(), Reply::text("배포는 월요일 입니다.\u{1b}[2J")]);
    let shown = stack.cli(&[&["sessions", "replay"], &arguments[..]].concat()).await.ok().stdout;
    assert!(shown.lines().any(|line| line.contains("금요일 입니다") && line.contains("월요일 입니다")), "{shown}");
    assert!(
        shown.contains("≠ write") && shown.contains("could not answer 1 of") && !shown.contains('\u{1b}'),
        "{shown}"
    );
}

#[tokio::test]
async fn a_replay_is_sent_what_its_turn_was_after_compactions_resets_and_a_move_to_the_object_store() {
    let stack = team().file("workspaces/ada/page.txt", "A line of the page.\n".repeat(500)).split().start().await;
    stack.model.respond(|request| match request.last_user_text() {
        _ if request.system.starts_with("Summarise") => {
            Reply::text(format!("Summary {}.", request.body.to_string().len()))
        }
        "3" if request.tool_results().is_empty() => read("page.txt"),
        text if text.len() == 1 => Reply::text(format!("answer {text}")),
        _ => Reply::text("NO_REPLY"),
    });
    let mut turns = Vec::new();
    for text in ["1", "2", "3", "/compact", "4", "5", "/compact", "6", "/new", "7", "8", "/new 9"] {
        let turn = said(&stack, text).await;
        if text.ends_with(|last: char| last.is_ascii_digit()) {
            turns.push((turn, stack.model.last_request()));
        }
    }
    assert!(turns[4].1.contains("Summary") && turns[4].1.texts()[0] != turns[5].1.texts()[0]);
    stack.cli(&["storage", "prune"]).await.ok();
    for (turn, original) in &turns {
        let again = sent_for(&stack, turn).await;
        assert_eq!((again.texts(), &again.tools, &again.system), (original.texts(), &original.tools, &original.system));
    }
}

#[tokio::test]
async fn the_latest_turns_are_each_replayed_within_their_own_audience_until_the_person_is_forgotten() {
    let stack = team().file("workspaces/ada/MEMORY.md", "OWNERS-NOTE").start().await;
    stack.model.respond(|_| Reply::text("ok"));
    stack.say_as("jay", "ada", "jay one").await;
    let minas = format!("{}/ada", stack.say_as("mina", "ada", "mina one").await.id);
    stack.say_as("jay", "ada", "jay two").await;
    let key = latest_session(&stack).await;
    let messages = async |arguments: &[&str]| -> Vec<Value> {
        replay(&stack, arguments).await.iter().map(|turn| turn["message"].clone()).collect()
    };
    assert_eq!(messages(&["--agent", "ada", "--last", "2"]).await, ["mina one", "jay two"]);
    assert_eq!(messages(&["--agent", "ada", "--audience", "person:api:mina"]).await, ["mina one"]);
    assert_eq!(messages(&["--session", &key]).await, ["jay one", "jay two"]);
    for request in stack.model.requests() {
        assert!(!request.system.contains("OWNERS-NOTE") && request.contains("jay one") != request.contains("mina one"));
    }

    let token =
        stack.cli(&["token", "create", "eve", "--json"]).await.ok().json()["token"].as_str().unwrap().to_owned();
    let request = ReplayTurnRequest { turn_id: minas.clone(), ..ReplayTurnRequest::default() };
    assert!(RuntimeServiceClient::new(stack.channel_as("runtime", &token)).replay_turn(request).await.is_err());

    stack.cli(&["memory", "forget", "api:mina"]).await.ok();
    let (command, kept) = (said(&stack, "/new").await, said(&stack, "hello").await);
    let mixed = stack.cli(&["sessions", "replay", "--json", &minas, &command, &kept]).await;
    let [forgotten, command, kept] = <[Value; 3]>::try_from(mixed.json_lines()).unwrap();
    assert!(mixed.code == 1 && forgotten["refused"].as_str().unwrap().contains("it was forgotten"), "{mixed:?}");
    assert!(command["refused"].as_str().unwrap().contains("the command /new") && kept["diff"] == "", "{mixed:?}");
}

#[tokio::test]
async fn a_replay_stops_at_the_turns_budget_and_steps_and_posts_nothing() {
    let mut config = two_models();
    config["agents"] = json!({ "defaults": { "budget": { "usdPerTurn": 1, "stepsPerTurn": 6 } } });
    let (chat, stack) = in_chat(config).await;
    stack.model.script([Reply::text("first")]);
    chat.say("jay", "hello").send();
    chat.wait_post(|post| post.text == "first").await;

    for (input_tokens, why, calls) in [(60_000, "budget of $1.00", 2), (10, "6 steps", 6)] {
        stack.model.respond(move |request| read(&format!("{}.md", request.messages.len())).usage(input_tokens, 10));
        let ran = stack.cli(&["sessions", "replay", "--json", "--agent", "ada", "--model", "fake/other"]).await;
        let replayed = &ran.json()["replayed"];
        assert!(ran.code == 1 && replayed["remark"].as_str().unwrap().contains(why), "{ran:?}");
        assert!(replayed["calls"].as_array().unwrap().len() <= calls, "{ran:?}");
    }
    let unknown = stack.cli(&["sessions", "replay", "--agent", "ada", "--model", "nobody/x"]).await;
    assert!(unknown.code == 1 && unknown.stderr.contains("no model can be asked"), "{unknown:?}");

    stack.model.script([Reply::text("second")]);
    chat.say("jay", "again").send();
    chat.wait_post(|post| post.text == "second").await;
    assert_eq!(chat.posts().len(), 2);
}

#[tokio::test]
async fn a_call_that_brought_its_own_history_is_replayed_with_it() {
    let stack = team().start().await;
    stack.model.respond(|_| Reply::text("ok"));
    let messages = [("user", "one"), ("assistant", "two"), ("user", "three")];
    let messages = messages.map(|(role, content)| json!({ "role": role, "content": content }));
    let answer = stack.completion(&json!({ "model": "ada", "messages": messages })).send().await.unwrap();
    let id = answer.json::<Value>().await.unwrap()["id"].as_str().unwrap().to_owned();
    assert_eq!(sent_for(&stack, &format!("{id}/ada")).await.texts(), ["one", "two", "three"]);
}

#[tokio::test]
async fn a_turn_that_its_provider_rejected_is_replayed_after_what_came_before_it() {
    let stack = team().start().await;
    stack.model.respond(|request| if request.contains("refuse me") { Reply::error(400) } else { Reply::text("ok") });
    said(&stack, "one").await;
    let rejected = said(&stack, "refuse me").await;
    said(&stack, "later").await;
    stack.model.respond(|_| Reply::text("ok"));
    assert_eq!(sent_for(&stack, &rejected).await.texts(), ["one", "ok", "refuse me"]);

    said(&stack, "/new").await;
    let compared = replay(&stack, &[&rejected]).await.remove(0);
    assert_eq!(compared["original"]["status"], "failed");
    assert!(compared["caveats"][0].as_str().unwrap().contains("the 1 turn before it"), "{compared}");
}
