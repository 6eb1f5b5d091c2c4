//! `/stop` and `tasks cancel` end all that follows from what they name, and nothing else.

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Gate, Reply, Stack, StackBuilder, Value, eventually, json};

use super::support::*;

const CODER: &str = "Coder's soul.";
const LEAD: &str = "Lead's soul.";

/// `lead` has a bot, and may hand work to `coder`. `jay` is the owner.
async fn team(platform: Platform, tiers: Value) -> (FakeChat, StackBuilder) {
    let chat = FakeChat::start(platform, &["lead"]).await;
    let config = json!({
        "agents": {
            "defaults": {"subagents": {"maxSpawnDepth": 2}},
            "list": [{"id": "lead", "subagents": {"allowAgents": ["coder"]}}, {"id": "coder"}],
        },
        "channels": chat.channels(json!({"requireMention": false})), "bindings": chat.bindings(),
        "owners": [chat.person("jay")],
        "tools": {
            "profile": "full", "tiers": tiers, "exec": {"timeoutSeconds": 600}, "web": loopback(),
            "agentToAgent": {"edges": [{"from": "lead", "to": "coder"}]},
        },
    });
    (chat, Stack::with(config).file("workspaces/coder/SOUL.md", CODER).file("workspaces/lead/SOUL.md", LEAD))
}

fn spawn(mut hand_off: Value) -> Reply {
    (hand_off["agentId"], hand_off["task"]) = (json!("coder"), json!("Mend the site"));
    Reply::call("sessions_spawn", hand_off)
}

/// It outlasts any test's patience, unless it is ended.
const ENDLESS: &str = "touch public/started; sleep 500; touch public/finished";

async fn until_asked(stack: &Stack, words: &str, count: usize) {
    eventually("the agent's request", async || requests_of(stack, words).len() >= count).await;
}

#[tokio::test]
async fn stop_ends_a_running_command_and_a_long_queue_and_the_next_message_is_answered() {
    let (chat, builder) = team(Platform::Telegram, json!({"exec": "green"})).await;
    let stack = builder.file("workspaces/lead/public/keep", "").start().await;
    cast(&stack, [(LEAD, vec![Reply::call("exec", json!({"command": ENDLESS})), Reply::text("Here again.")])]);
    chat.say("jay", "build it").dm("lead").send();
    eventually("the command to start", async || stack.path("workspaces/lead/public/started").exists()).await;
    (0..30).for_each(|number| _ = chat.say("jay", &format!("and {number}")).dm("lead").send());
    chat.say("jay", "/stop").dm("lead").send();
    chat.say("jay", "are you there?").dm("lead").send();

    let posts = chat.wait_posts(2).await;
    assert!(posts[0].text.contains("in the middle of exec") && posts[0].text.contains("30 of them"), "{posts:?}");
    assert_eq!((posts[1].text.as_str(), stack.model.requests().len()), ("Here again.", 2));
    assert!(stack.model.last_request().contains("stopped: its work is over. Stopped by /stop."));
    assert!(!stack.path("workspaces/lead/public/finished").exists());
}

#[tokio::test]
async fn stop_is_answered_with_no_runtime_and_gives_up_a_slow_read() {
    let (chat, builder) = team(Platform::Slack, json!({})).await;
    let (stack, web) = (builder.split().start().await, Web::start().await);
    chat.connected().await;
    web.serve("/slow", 200, "never");
    web.hold("/slow", &Gate::new());
    cast(&stack, [(LEAD, vec![Reply::call("web_fetch", json!({"url": web.url("/slow")})), Reply::text("Next.")])]);
    chat.say("jay", &format!("read {}", web.url("/slow"))).dm("lead").send();
    eventually("the fetch", async || web.requests("/slow").len() == 1).await;
    chat.say("jay", "/stop").dm("lead").send();
    chat.say("jay", "next").dm("lead").send();
    chat.wait_post(|post| post.text == "Next.").await;
    assert!(stack.model.last_request().contains("its work was stopped before the answer came"));

    stack.kill("runtime");
    chat.say("jay", "one more").dm("lead").send();
    chat.say("jay", "/stop").dm("lead").send();
    assert!(chat.wait_posts(3).await[2].text.contains("a reply by lead"));
}

#[tokio::test]
async fn stop_cancels_nested_tasks_hand_offs_and_waiting_calls_and_names_them() {
    let (chat, builder) = team(Platform::Discord, json!({"edit": "red"})).await;
    let (stack, late) = (builder.file("workspaces/lead/a.md", "a").start().await, Gate::new());
    chat.connected().await;
    let calls = spawn(json!({}))
        .and_call("sessions_send", json!({"agentId": "coder", "message": "Look too."}))
        .and_call("edit", json!({"path": "a.md", "oldText": "a", "newText": "b"}));
    let held = || write("late.txt", "x").held(&late);
    let doer = vec![spawn(json!({})), held(), held()];
    cast(
        &stack,
        [(DOER, doer), (CODER, vec![held()]), (LEAD, vec![calls, Reply::text("On it."), Reply::text("Yes.")])],
    );
    chat.say("jay", "go").dm("lead").send();
    chat.wait_post(|post| post.text.starts_with("On it.")).await;
    until_asked(&stack, CODER, 4).await;
    let (open, call) = (tasks(&stack).await, waiting_call(&stack).await);

    chat.say("jay", "/stop").dm("lead").send();
    let answer = chat.wait_post(|post| post.text.starts_with("Stopped:")).await.text;
    late.open();
    for named in open.iter().map(|task| task["id"].as_str().unwrap()).chain([call.as_str(), "a hand-off to coder"]) {
        assert!(answer.contains(named), "{named} is not in {answer}");
    }
    let states = async || tasks(&stack).await.iter().map(|task| task["state"].clone()).collect::<Vec<_>>();
    eventually("both tasks to be cancelled", async || states().await == ["cancelled", "cancelled"]).await;
    eventually("no call to wait", async || waiting_calls(&stack).await.is_empty()).await;
    assert!(stack.cli(&["approvals", "approve", &call]).await.stderr.contains("was cancelled"));

    chat.say("jay", "did it stop?").dm("lead").send();
    chat.wait_post(|post| post.text == "Yes.").await;
    assert!(stack.model.last_request().contains(": cancelled."), "the agent's transcript has the news");
    assert_eq!((stack.model.requests().len(), stack.read("workspaces/lead/a.md").as_str()), (7, "a"));
    assert!(!stack.path("workspaces/coder/late.txt").exists());
    chat.say("jay", "/stop").dm("lead").send();
    chat.wait_post(|post| post.text == "Nothing was running.").await;
}

#[tokio::test]
async fn in_a_room_a_task_is_cancelled_by_its_asker_or_an_owner_and_by_nobody_else() {
    for platform in Platform::ALL {
        let (chat, builder) = team(platform, json!({})).await;
        let stack = builder.start().await;
        chat.connected().await;
        let never = || Reply::text("never").held(&Gate::new());
        let lead = vec![spawn(json!({})), Reply::text("First."), spawn(json!({})), Reply::text("Second.")];
        cast(&stack, [(DOER, vec![never(), never()]), (LEAD, lead)]);
        chat.say("kim", "mend it").send();
        let announced = chat.wait_post(|post| post.text == "First.").await;
        let label = &announced.buttons[0].0;

        chat.say("lee", "/stop").send();
        chat.wait_post(|post| post.text.contains("Nothing of yours was running")).await;
        chat.press("lee", &announced, label);
        chat.wait_post(|post| post.text.contains("Only the person who asked for it")).await;
        task_in(&stack, &["working"]).await;
        chat.press("kim", &announced, label);
        task_in(&stack, &["cancelled"]).await;

        chat.say("kim", "again").send();
        chat.wait_post(|post| post.text == "Second.").await;
        task_in(&stack, &["working"]).await;
        chat.say("jay", "/stop").send();
        task_in(&stack, &["cancelled"]).await;
    }
}

#[tokio::test]
async fn tasks_cancel_ends_a_running_check_tells_the_chat_and_refuses_a_task_that_has_its_verdict() {
    let (chat, builder) = team(Platform::Telegram, json!({"exec": "green"})).await;
    let stack = builder.file("workspaces/coder/public/keep", "").start().await;
    let lead = vec![spawn(json!({"checks": [ENDLESS]})), Reply::text("On it."), spawn(json!({}))];
    cast(&stack, [(DOER, vec![report(&[]), report(&[])]), (LEAD, lead)]);
    chat.say("jay", "go").dm("lead").send();
    eventually("the check to start", async || stack.path("workspaces/coder/public/started").exists()).await;
    let id = tasks(&stack).await[0]["id"].as_str().unwrap().to_owned();
    stack.cli(&["tasks", "cancel", &id]).await.ok();
    assert_eq!(task_in(&stack, &["cancelled"]).await["tries"], 1);
    chat.wait_post(|post| post.text.contains("was cancelled by the operator")).await;
    assert!(stack.cli(&["tasks", "cancel", &id]).await.ok().stdout.contains("is cancelled"));

    chat.say("jay", "another").dm("lead").send();
    let verified = task_in(&stack, &["verified"]).await;
    let late = stack.cli(&["tasks", "cancel", verified["id"].as_str().unwrap()]).await;
    assert!(late.code != 0 && late.stderr.contains("already ended as verified"), "{}", late.stderr);
    assert!(stack.cli(&["tasks", "cancel", "nope"]).await.stderr.contains("there is no task"));
}

#[tokio::test]
async fn an_approval_dies_with_a_task_that_times_out() {
    let (chat, builder) = team(Platform::Telegram, json!({"write": "red"})).await;
    let stack = builder.env("GUILDHALL_TEST_CLOCK", "2027-01-04T00:00:00Z").start().await;
    cast(&stack, [(DOER, vec![write("late.txt", "x")]), (LEAD, vec![spawn(json!({"runTimeoutSeconds": 60}))])]);
    chat.say("jay", "go").dm("lead").send();
    let call = waiting_call(&stack).await;
    set_clock(&stack, "2027-01-04T00:02:00Z").await;
    task_in(&stack, &["unverified"]).await;
    assert!(stack.cli(&["approvals", "approve", &call]).await.stderr.contains("was cancelled"));
    eventually("no call to wait", async || waiting_calls(&stack).await.is_empty()).await;
    assert!(!stack.path("workspaces/coder/late.txt").exists());
}

#[tokio::test]
async fn a_call_that_was_approved_but_had_not_begun_does_not_outlive_a_stop() {
    let (chat, builder) = team(Platform::Telegram, json!({"write": "red"})).await;
    let stack = builder.split().start().await;
    cast(&stack, [(LEAD, vec![write("late.txt", "x")])]);
    chat.say("jay", "go").dm("lead").send();
    let (call, request) = (waiting_call(&stack).await, chat.wait_post(|post| !post.buttons.is_empty()).await);
    chat.wait_post(|post| post.text.starts_with("ok")).await;
    stack.kill("tools");
    chat.press("jay", &request, "Approve");
    chat.say("jay", "/stop").dm("lead").send();
    chat.wait_post(|post| post.text.starts_with("Stopped:") && post.text.contains(&call)).await;
    stack.spawn("tools").await;
    let show = async || stack.cli(&["approvals", "show", &call, "--json"]).await.json();
    eventually("the call to be refused", async || show().await["result"]["status"] == "refused").await;
    assert!(!stack.path("workspaces/lead/late.txt").exists());
}
