//! A yellow call runs only on the silence of an owner who was told, and could have been heard.

use guildhall_tests::platforms::{FakeChat, Fault, Platform, Post};
use guildhall_tests::{Gate, Reply, Stack, StackBuilder, Value, eventually, json};

use super::{Server, ask, can_confine, ended, full, pending, response};

fn article() -> Value {
    json!({"target": "blog", "title": "일곱 가지 교훈", "content": "A sentence of the article.\n".repeat(600) + "The end."})
}

/// `ada` and `bob` have a bot each, and `jay` is the owner.
async fn team(platform: Platform, wait_seconds: u32) -> (FakeChat, Server, StackBuilder) {
    let chat = FakeChat::start(platform, &["ada", "bob"]).await;
    let blog = Server::start(|_| response(201, ("content-type", "text/plain"), "made")).await;
    let tools = json!({"publish": {"blog": {"url": blog.url("/")}}, "approvals": {"yellowWaitSeconds": wait_seconds}});
    let mut config = full(tools);
    config["agents"] = json!({"list": [{"id": "ada"}, {"id": "bob"}]});
    (config["channels"], config["bindings"]) = (chat.channels(json!({})), chat.bindings());
    config["owners"] = json!([chat.person("jay")]);
    let builder = Stack::with(config);
    builder.model.respond(|_| Reply::text("ok"));
    (chat, blog, builder)
}

async fn notice(chat: &FakeChat, id: &str) -> Post {
    chat.wait_post(|post| post.text.contains("wants to") && post.text.contains(id) && !post.buttons.is_empty()).await
}

async fn shown(stack: &Stack, id: &str) -> Value {
    stack.cli(&["approvals", "show", id, "--json"]).await.ok().json()
}

async fn until_due(stack: &Stack, id: &str, due_seconds: u64) {
    tokio::time::sleep(std::time::Duration::from_secs(due_seconds + 1)).await;
    assert_eq!(shown(stack, id).await["state"], "pending");
}

#[tokio::test]
async fn a_notice_has_the_title_the_whole_text_and_buttons_and_any_answer_holds_the_call() {
    for platform in Platform::ALL {
        let (chat, blog, builder) = team(platform, 300).await;
        let stack = builder.start().await;
        chat.connected().await;
        let id = ask(&stack, "publish", article()).await;
        let told = notice(&chat, &id).await;
        assert!(told.text.contains("wants to publish") && told.text.contains("일곱 가지 교훈"), "{}", told.text);
        let file = chat.wait_post(|post| !post.files.is_empty()).await.files.remove(0).1;
        assert_eq!(String::from_utf8(file).unwrap().matches("A sentence of the article.\n").count(), 600);

        chat.say("jay", "그건 올리지 마").reply_to(&told).send();
        let held = chat.wait_post(|post| post.text.starts_with("Held:")).await;
        assert_eq!((&shown(&stack, &id).await["tier"], blog.seen().len()), (&json!("red"), 0));
        chat.press("jay", &held, "Approve");
        assert_eq!((&ended(&stack, &id).await["state"], blog.seen().len()), (&json!("approved"), 1));
    }
}

#[tokio::test]
async fn only_an_owner_who_writes_to_that_agent_or_where_the_notice_came_holds_a_call() {
    let (chat, _blog, builder) = team(Platform::Discord, 300).await;
    let stack = builder.start().await;
    chat.connected().await;
    let answered = async |count: usize| {
        eventually("the answer", async || chat.posts().iter().filter(|post| post.text == "ok").count() == count).await
    };
    chat.say("jay", "hello").dm("bob").send();
    answered(1).await;
    let first = ask(&stack, "publish", article()).await;
    assert_eq!(notice(&chat, &first).await.bot, "bob");
    chat.say("kim", "do not publish").mention("ada").send();
    chat.say("jay", "something else").mention("bob").send();
    answered(3).await;
    assert_eq!(shown(&stack, &first).await["tier"], "yellow");

    chat.say("jay", "no").dm("bob").send();
    eventually("the answer to hold it", async || shown(&stack, &first).await["tier"] == "red").await;
    let second = ask(&stack, "publish", json!({"target": "blog", "title": "Two", "content": "2"})).await;
    stack.say("ada", "wait a moment").await;
    eventually("the operator to hold it", async || shown(&stack, &second).await["tier"] == "red").await;
    let log = stack.cli(&["audit", "export", "--kind", "approval"]).await.json_lines();
    assert_eq!((&log[0]["outcome"], &log[0]["actor"]), (&json!("held"), &json!(chat.person("jay"))));
}

#[tokio::test]
async fn an_objection_that_was_accepted_in_time_wins_though_the_tool_service_hears_it_late() {
    for denies in [false, true] {
        let (chat, blog, builder) = team(Platform::Telegram, 6).await;
        let stack = builder.split().start().await;
        chat.connected().await;
        let id = ask(&stack, "publish", json!({"target": "blog", "title": "One", "content": "1"})).await;
        let told = notice(&chat, &id).await;
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        stack.kill("tools");
        let said = if denies { chat.press("jay", &told, "Deny") } else { chat.say("jay", "no").reply_to(&told).send() };
        eventually("the router to accept it", async || stack.cli(&["explain", &said.id]).await.code == 0).await;
        tokio::time::sleep(std::time::Duration::from_secs(6)).await;
        stack.spawn("tools").await;
        chat.wait_post(|post| post.text.starts_with(if denies { "Denied" } else { "Held:" })).await;
        assert_eq!(blog.seen().len(), 0);
    }
}

#[tokio::test]
async fn the_wait_runs_only_while_an_owner_has_been_told_and_can_be_heard() {
    let (chat, blog, builder) = team(Platform::Telegram, 4).await;
    let stack = builder.split().start().await;
    chat.connected().await;
    stack.kill("gateway");
    let untold = ask(&stack, "publish", json!({"target": "blog", "title": "One", "content": "1"})).await;
    until_due(&stack, &untold, 4).await;
    stack.spawn("gateway").await;
    assert_eq!((&ended(&stack, &untold).await["state"], blog.seen().len()), (&json!("unopposed"), 1));

    let unheard = ask(&stack, "publish", json!({"target": "blog", "title": "Two", "content": "2"})).await;
    let told = notice(&chat, &unheard).await;
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    stack.kill("gateway");
    chat.say("jay", "no").reply_to(&told).send();
    until_due(&stack, &unheard, 4).await;
    stack.spawn("gateway").await;
    chat.wait_post(|post| post.text.starts_with("Held:")).await;
    assert_eq!(blog.seen().len(), 1);
}

#[tokio::test]
async fn with_nobody_to_tell_or_a_notice_that_is_refused_a_yellow_call_is_red() {
    let alone = full(json!({"tiers": {"write": "yellow"}, "approvals": {"yellowWaitSeconds": 0}}));
    let stack = Stack::with(alone).start().await;
    let id = ask(&stack, "write", json!({"path": "a.md", "content": "a"})).await;
    let red = shown(&stack, &id).await;
    assert!(red["tier"] == "red" && red["reason"].as_str().unwrap().contains("no owner can be told"), "{red}");

    let (chat, blog, builder) = team(Platform::Telegram, 1).await;
    let stack = builder.start().await;
    chat.connected().await;
    chat.fail_post(1, Fault::Refuse);
    let id = ask(&stack, "publish", article()).await;
    eventually("it to turn red", async || shown(&stack, &id).await["tier"] == "red").await;
    until_due(&stack, &id, 1).await;
    assert_eq!(blog.seen().len(), 0);
}

#[tokio::test]
async fn an_agent_sees_its_waiting_calls_for_this_audience_and_can_withdraw_one() {
    let config = json!({"tools": {"allow": ["write"], "tiers": {"write": "red"}}});
    let stack = Stack::with(config).start().await;
    let id = ask(&stack, "write", json!({"path": "plan.md", "content": "a"})).await;
    let withdraw = || [Reply::call("withdraw", json!({"id": id})), Reply::text("ok")];

    stack.model.script(withdraw());
    stack.say_as("eve", "ada", "take it back").await;
    let strangers = stack.model.requests();
    assert!(!strangers[0].contains("plan.md") && strangers[0].tools == ["write"]);
    assert!(strangers[1].tool_results()[0].contains("no call of yours here"));

    stack.model.script(withdraw());
    stack.say("ada", "never mind").await;
    let owners = stack.model.requests().remove(2);
    assert!(owners.last_user_text().contains(&format!("{id} (write the file `plan.md`)")), "{owners:?}");
    assert_eq!(owners.tools, ["write", "withdraw"]);
    assert_eq!(ended(&stack, &id).await["state"], "withdrawn");
    assert!(stack.cli(&["approvals", "approve", &id]).await.stderr.contains("was withdrawn by ada"));
    assert!(!stack.path("workspaces/ada/plan.md").exists());
}

#[tokio::test]
async fn approving_a_command_for_the_task_covers_no_other_command_unless_the_button_says_so() {
    let (chat, _blog, builder) = team(Platform::Slack, 300).await;
    let stack = builder.start().await;
    chat.connected().await;
    if !can_confine(&stack).await {
        return;
    }
    let exec = |word: &str| Reply::call("exec", json!({"command": format!("echo {word} >> log")}));
    let asked = || Reply::text("I have asked.");
    stack.model.script([exec("a"), asked(), exec("a"), exec("b"), asked(), exec("c"), Reply::text("Finished.")]);
    chat.say("jay", "go").dm("ada").send();
    let first = chat.wait_post(|post| post.text.contains("echo a") && !post.buttons.is_empty()).await;
    assert!(first.text.contains("exactly this command again") && first.text.contains("any command at all"));
    chat.press("jay", &first, "Approve for this task");
    let second = chat.wait_post(|post| post.text.contains("echo b") && !post.buttons.is_empty()).await;
    assert_eq!((stack.read("workspaces/ada/log").as_str(), pending(&stack).await.len()), ("a\na\n", 1));
    chat.press("jay", &second, "Approve every command in this task");
    chat.wait_post(|post| post.text == "Finished.").await;
    assert_eq!(stack.read("workspaces/ada/log"), "a\na\nb\nc\n");
}

#[tokio::test]
async fn an_objection_that_comes_while_the_model_still_writes_the_call_holds_it_too() {
    let (chat, blog, builder) = team(Platform::Telegram, 300).await;
    let (stack, slow) = (builder.start().await, Gate::new());
    stack.cli(&["config", "patch", "{messages: {queue: {mode: 'followup'}}}", "--yes"]).await.ok();
    stack.model.script([Reply::call("publish", article()).held(&slow)]);
    chat.say("jay", "publish it").dm("ada").send();
    stack.model.wait_requests(1).await;
    let said = chat.say("jay", "no, wait").dm("ada").send();
    eventually("the router to accept it", async || stack.cli(&["explain", &said.id]).await.code == 0).await;
    slow.open();
    chat.wait_post(|post| post.text.starts_with("Held:")).await;
    assert_eq!((&pending(&stack).await[0]["tier"], blog.seen().len()), (&json!("red"), 0));
}

#[tokio::test]
async fn an_objection_that_comes_before_the_call_is_made_and_joins_its_turn_holds_it() {
    let (chat, _blog, builder) = team(Platform::Telegram, 300).await;
    let stack = builder.file("workspaces/ada/a.jpg", guildhall_tests::samples::photo(8, 8, 0)).start().await;
    let (calls, looked) = (Reply::call("image", json!({"image": "a.jpg"})).and_call("publish", article()), Gate::new());
    stack.model.script([calls, Reply::text("black").held(&looked)]);
    chat.say("jay", "look, and publish").dm("ada").send();
    stack.model.wait_requests(2).await;
    chat.say("jay", "no, wait").dm("ada").send();
    eventually("the objection to be stored", async || chat.unacknowledged() == 0).await;
    looked.open();
    chat.wait_post(|post| post.text.starts_with("Held:")).await;
    assert_eq!(pending(&stack).await[0]["tier"], "red");
}
