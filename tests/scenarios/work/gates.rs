//! Stop gates.

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Gate, Reply, Stack, eventually, json};

use super::support::*;
use super::tasks::{spawn, team};

fn work() -> Vec<Reply> {
    vec![write("shared/blog/post.md", "Hello.\n"), report(&["post.md"])]
}

#[tokio::test]
async fn a_major_task_has_a_plan_first_and_two_reviews_after() {
    let stack = team(json!({"tasks": {"verifier": "qa", "crossChecker": "auditor"}})).start().await;
    cast(
        &stack,
        [
            (PLANNER, vec![Reply::call("task_report", json!({"summary": "1. Greet the reader."}))]),
            (DOER, work()),
            (REVIEWER, vec![verdict("pass", "Fine."); 2]),
            (ANYONE, vec![spawn(json!({"gate": "major"}))]),
        ],
    );
    stack.say("lead", "Go.").await;
    let task = ended_task(&stack).await;
    let reviews = task["attempts"][0]["reviews"].as_array().unwrap();
    assert_eq!(task["state"], "verified");
    assert_eq!(reviews.iter().map(|review| &review["agent"]).collect::<Vec<_>>(), ["qa", "auditor"]);
    assert!(requests_of(&stack, DOER)[0].contains("1. Greet the reader."));
}

#[tokio::test]
async fn a_doer_can_not_pass_itself_and_an_objection_sends_the_work_back() {
    let stack = team(json!({"tasks": {"agents": {"coder": {"gate": "simple"}}, "verifier": "qa"}})).start().await;
    let self_passed =
        Reply::call("task_report", json!({"summary": "Done.", "changed": ["post.md"], "verdict": "pass"}));
    cast(
        &stack,
        [
            (DOER, [work(), vec![self_passed]].concat()),
            (REVIEWER, vec![verdict("fail", "It has no title."), Reply::text("Pass, I guess."), Reply::text("Pass!")]),
            (ANYONE, vec![spawn(json!({}))]),
        ],
    );
    stack.say("lead", "Go.").await;
    let task = ended_task(&stack).await;
    assert!(requests_of(&stack, DOER)[2].contains("It has no title."));
    assert_eq!(
        (&task["state"], differences(&task["attempts"][1])),
        (&json!("unverified"), vec!["no-review".to_owned()])
    );
}

#[tokio::test]
async fn a_report_is_void_once_the_files_that_it_judged_change() {
    let stack = team(json!({"tasks": {"gate": "simple", "verifier": "qa"}})).start().await;
    let reading = Gate::new();
    let reviews = vec![verdict("pass", "Fine.").held(&reading), verdict("pass", "Fine again.")];
    cast(&stack, [(DOER, work()), (REVIEWER, reviews), (ANYONE, vec![spawn(json!({}))])]);
    stack.say("lead", "Go.").await;
    eventually("the review", async || !requests_of(&stack, REVIEWER).is_empty()).await;
    stack.write("blog/post.md", "Something else.\n");
    reading.open();

    let task = ended_task(&stack).await;
    let current: Vec<_> =
        task["attempts"][0]["reviews"].as_array().unwrap().iter().map(|review| &review["current"]).collect();
    assert_eq!(current, [false, true]);
    assert!(requests_of(&stack, REVIEWER)[1].contains("+Something else."));
}

#[tokio::test]
async fn a_blocked_task_says_what_is_missing_and_goes_on_once_it_is_there() {
    let stack = team(json!({"tasks": {"gate": "standard", "verifier": "qa"}})).start().await;
    cast(&stack, [(DOER, work()), (REVIEWER, vec![verdict("pass", "Fine."); 2]), (ANYONE, vec![spawn(json!({}))])]);
    stack.say("lead", "Go.").await;
    task_in(&stack, &["blocked"]).await;
    let audit = stack.cli(&["tasks", "audit"]).await;
    assert!(audit.code == 1 && audit.stdout.contains("set tasks.crossChecker"), "{audit:?}");

    stack.write(
        "guildhall.json5",
        stack.read("guildhall.json5").replace("\"verifier\"", "\"crossChecker\": \"auditor\", \"verifier\""),
    );
    assert_eq!(ended_task(&stack).await["state"], "verified");
}

#[tokio::test]
async fn a_gate_holds_a_reply_that_changed_files_and_no_other() {
    let chat = FakeChat::start(Platform::Discord, &["ada"]).await;
    let config = json!({
        "agents": {"list": [{"id": "ada", "tools": {"allow": ["read", "write"]}}, {"id": "qa"}]},
        "tasks": {"verifier": "qa", "agents": {"ada": {"turnGate": "simple"}}},
        "channels": chat.channels(json!({"requireMention": false})),
        "bindings": chat.bindings(),
    });
    let stack = Stack::with(config).start().await;
    let reading = Gate::new();
    let ada = vec![
        Reply::call("read", json!({"path": "page.md"})),
        Reply::text("There is no page."),
        write("page.md", "Helo.\n"),
        Reply::text("I wrote the page."),
        write("page.md", "Hello.\n"),
        Reply::text("I wrote the page, and spelt it right."),
    ];
    cast(
        &stack,
        [(REVIEWER, vec![verdict("fail", "A typo.").held(&reading), verdict("pass", "Fine.")]), (ANYONE, ada)],
    );
    chat.connected().await;
    chat.say("jay", "Is there a page?").send();
    assert_eq!(chat.wait_posts(1).await[0].text, "There is no page.");

    chat.say("jay", "Write one.").send();
    assert!(chat.wait_posts(2).await[1].text.contains("this reply is held"));
    reading.open();
    let posts = chat.wait_posts(3).await;
    assert!(
        posts[2].text.starts_with("I wrote the page, and spelt it right.") && posts[2].text.contains("passed by qa"),
        "{posts:?}"
    );
    assert!(requests_of(&stack, REVIEWER)[0].contains("+Helo."));
}
