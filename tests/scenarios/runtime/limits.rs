//! Near a limit the model is warned, and after one an owner can let the turn go on.

use guildhall_tests::{Gate, ModelRequest, Reply, Stack, eventually, json};

use super::{defaults, in_chat, note};

const WARNING: &str = "You are near a limit";

/// Works on for ever at $0.02 a step, whatever it is told.
fn tireless(request: &ModelRequest) -> Reply {
    let search = json!({ "query": format!("step {}", request.messages.len()) });
    Reply::call("memory_search", search).usage(1_000, request.max_tokens.unwrap().min(9_500))
}

async fn spent(stack: &Stack) -> f64 {
    stack.cli(&["sessions", "usage", "--json"]).await.json()["total"]["usage"]["usd"].as_f64().unwrap()
}

#[tokio::test]
async fn near_its_budget_the_model_is_warned_saves_its_state_and_goes_on_when_the_owner_says() {
    let stack = Stack::with(defaults(json!({ "budget": { "usdPerTurn": 0.06 } }))).start().await;
    stack.model.respond(|request| match request.texts().last().unwrap() {
        last if last.contains("An owner allows $0.50 more") => Reply::text("Finished."),
        last if last.contains(WARNING) => note("stopped at chapter 3"),
        _ if request.contains(WARNING) => Reply::text("I got to chapter 3."),
        _ => tireless(request),
    });
    let answer = stack.say("ada", "Write the book.").await;
    assert!(answer.status == 200 && answer.text.starts_with("I got to chapter 3."), "{answer:?}");
    assert!(answer.text.contains("this turn's budget of $0.06 is nearly spent") && answer.text.contains("/continue"));
    assert!(spent(&stack).await <= 0.06);

    assert_eq!(stack.say("ada", "/continue $0.5").await.text, "Finished.");
    let request = stack.model.last_request();
    assert!(request.contains("Write the book.") && request.messages.iter().filter(|it| it.role == "tool").count() > 2);
    assert_eq!(stack.read("workspaces/ada/MEMORY.md").matches("chapter 3").count(), 1);
    assert!(stack.say("ada", "/continue").await.text.starts_with("There is nothing to continue."));
}

#[tokio::test]
async fn only_an_owners_press_goes_on_past_a_days_budget() {
    let (chat, stack) = in_chat(defaults(json!({ "budget": { "usdPerDay": 0.05, "usdPerTurn": 0.1 } }))).await;
    stack.model.respond(tireless);
    chat.say("mina", "Write the book.").send();
    let stopped = chat.wait_post(|post| post.dm_with.is_none()).await;
    assert!(stopped.text.contains("ada's budget of $0.05 a day"), "{stopped:?}");
    chat.press("mina", &stopped, "Continue for $0.10 more");
    chat.wait_post(|post| post.text.contains("Only an owner")).await;

    let (before, asked) = (spent(&stack).await, stack.model.requests().len());
    chat.press("jay", &stopped, "Continue for $0.10 more");
    eventually("a second stop", async || {
        chat.posts().iter().filter(|post| post.text.starts_with(&stopped.text)).count() == 2
    })
    .await;
    assert!(chat.wait_post(|post| post.id == stopped.id && post.buttons.is_empty()).await.text.ends_with("Continued"));
    assert!((0.08..=0.1).contains(&(spent(&stack).await - before)));
    assert!(stack.model.requests()[asked].contains("Write the book."));
}

#[tokio::test]
async fn an_owner_continues_somebody_elses_turn_which_keeps_that_persons_place() {
    let (chat, stack) = in_chat(defaults(json!({ "budget": { "usdPerTurn": 0.03 } }))).await;
    stack.write("workspaces/ada/MEMORY.md", "The owner's secret.");
    stack.model.respond(tireless);
    chat.say("mina", "Write the book.").send();
    let notice = chat.wait_post(|post| post.dm_with.is_some()).await;
    stack.model.respond(|_| Reply::text("Finished."));
    stack.say("ada", &notice.buttons[0].1).await;
    assert_eq!(chat.wait_post(|post| post.text == "Finished.").await.dm_with, None);
    assert!(!stack.model.last_request().contains("The owner's secret."));
}

#[tokio::test]
async fn a_turn_that_is_out_of_steps_was_warned_and_can_go_on() {
    let stack = Stack::with(defaults(json!({ "budget": { "stepsPerTurn": 4 } }))).start().await;
    stack.model.respond(tireless);
    assert!(stack.say("ada", "work").await.text.contains("4 steps"));
    let warned: Vec<bool> = stack.model.requests().iter().map(|request| request.contains(WARNING)).collect();
    assert_eq!(warned, [false, false, true, true]);
    stack.say("ada", "/continue").await;
    assert_eq!(stack.model.requests().len(), 8);
}

/// Each template's heaviest job on the default Anthropic model, with no help from the cache: so many steps that each
/// read a page of 20 KB, and so many that each write a draft of 4,000 tokens.
#[tokio::test]
async fn each_templates_job_fits_its_budget_at_the_catalogues_prices() {
    for (template, agent, pages, drafts) in
        [("solo", "assistant", 8, 1), ("autonomous", "worker", 8, 3), ("brief", "editor", 4, 2)]
    {
        let model = guildhall_tests::FakeModel::start();
        let changes = json!({
            "models": { "providers": { "anthropic": { "baseUrl": model.url_of("anthropic") } } },
            "agents": { "defaults": { "model": null } },
        });
        let mut builder = Stack::template(template, changes).env("ANTHROPIC_API_KEY", "a-key");
        builder.model = model;
        let stack =
            builder.file(&format!("workspaces/{agent}/page.txt"), "A line of the page.\n".repeat(1_000)).start().await;
        stack.model.respond(move |request| {
            let (step, sent) = (request.tool_results().len(), request.body.to_string().len() as u64 / 4);
            match step {
                _ if step < pages => {
                    Reply::call("read", json!({ "path": "page.txt", "offset": step + 1 })).usage(sent, 500)
                }
                _ if step < pages + drafts => {
                    Reply::call("memory_search", json!({ "query": format!("{step} {}", "word ".repeat(3_200)) }))
                        .usage(sent, 4_000)
                }
                _ => Reply::text("Done.").usage(sent, 500),
            }
        });
        assert_eq!(stack.say(agent, "Do your job.").await.text, "Done.", "{template}");
    }
}

#[tokio::test]
async fn the_offer_outlasts_a_takeover_and_ends_with_a_reset() {
    let stack = Stack::with(defaults(json!({ "budget": { "stepsPerTurn": 3 } }))).split().start().await;
    stack.model.script([
        note("one"),
        note("two"),
        Reply::text("never sent").held(&Gate::new()),
        Reply::text("Half done."),
    ]);
    let (answer, ()) = tokio::join!(stack.say("ada", "work"), async {
        stack.model.wait_requests(3).await;
        stack.kill("runtime");
        stack.spawn("runtime").await;
    });
    assert!(answer.text.starts_with("Half done.") && answer.text.contains("/continue"), "{answer:?}");
    stack.say("ada", "/new").await;
    assert!(stack.say("ada", "/continue 500").await.text.starts_with("There is nothing to continue."));
}

#[tokio::test]
async fn a_turn_stays_within_its_budget_when_shortening_makes_way_for_denser_text() {
    let model = json!({ "id": "m", "contextWindow": 64_000, "cost": { "input": 3, "output": 15 } });
    let mut config = defaults(json!({ "model": "lab/m", "budget": { "usdPerTurn": 0.2 } }));
    config["models"] = json!({ "providers": { "lab": { "baseUrl": "${FAKE_MODEL_URL}", "models": [model] } } });
    let files = Stack::with(config).file("workspaces/ada/0.txt", "some prose\n".repeat(4_000));
    let stack = (1..4)
        .fold(files, |files, n| files.file(&format!("workspaces/ada/{n}.txt"), "123456789\n".repeat(4_700)))
        .start()
        .await;
    stack.model.respond(|request| {
        let sent = request.texts().concat();
        let digits = sent.bytes().filter(u8::is_ascii_digit).count();
        let read = json!({ "path": format!("{}.txt", request.messages.iter().filter(|it| it.role == "tool").count()) });
        Reply::call("read", read).usage((digits + (sent.len() - digits) / 4) as u64, 20)
    });
    assert_eq!(stack.say("ada", "Read them.").await.status, 422);
    assert!(spent(&stack).await <= 0.2);
}

#[tokio::test]
async fn what_a_proxy_on_this_machine_reports_counts_against_the_budget() {
    let mut config = defaults(json!({ "model": "proxy/m", "budget": { "usdPerDay": 0.9 } }));
    config["models"] = json!({ "providers": { "proxy": { "baseUrl": "${FAKE_MODEL_URL}" } } });
    let stack = Stack::with(config).start().await;
    stack.model.respond(|_| Reply::text("ok").costing(0.5));
    let mut statuses = Vec::new();
    for _ in 0..3 {
        statuses.push(stack.say("ada", "hi").await.status);
    }
    assert_eq!(statuses, [200, 200, 422]);
}
