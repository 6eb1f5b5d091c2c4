//! The `autonomous` template.

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Reply, Stack, Value, eventually, json};

use super::support::*;

async fn worker(yellow_wait_seconds: u32) -> (Stack, FakeChat, Web) {
    let (chat, web) = (FakeChat::start(Platform::Discord, &["worker"]).await, Web::start().await);
    web.serve("/source", 200, "Agents fail in silence.");
    web.serve("/posts", 201, "{}");
    let changes = json!({
        "channels": chat.channels(json!({})), "bindings": chat.bindings(), "owners": [chat.person("jay")],
        "tools": {"web": loopback(), "approvals": {"yellowWaitSeconds": yellow_wait_seconds}, "publish": {"blog": {"url": web.url("/posts")}}},
    });
    let stack =
        Stack::template("autonomous", changes).env("GUILDHALL_TEST_CLOCK", "2027-01-04T00:00:00Z").start().await;
    (stack, chat, web)
}

fn article(number: usize) -> String {
    format!("{}\r\nThis is part {number}, 끝.  \n", include_str!("../../data/article.en.md"))
}

fn publish(number: usize) -> Reply {
    let (title, path) = (format!("Article {number}"), format!("drafts/{number}.md"));
    Reply::call("publish", json!({"target": "blog", "title": title, "path": path}))
}

async fn beat(stack: &Stack, hour: usize) {
    set_clock(stack, &format!("2027-01-04T{hour:02}:30:00Z")).await;
    ended_runs(stack, "heartbeat:worker", hour).await;
}

fn published(web: &Web) -> Vec<String> {
    let content = |body: &String| serde_json::from_str::<Value>(body).unwrap()["content"].as_str().unwrap().to_owned();
    web.requests("/posts").iter().map(content).collect()
}

#[tokio::test]
async fn it_publishes_six_articles_in_a_day_with_notice_and_no_approval_and_reports_once() {
    let (stack, chat, web) = worker(1).await;
    let save = |state: String| Reply::call("memory_write", json!({"layer": "state", "text": state}));
    for number in 1..=6 {
        let research = Reply::call("web_fetch", json!({"url": web.url("/source")}));
        let draft = write(&format!("drafts/{number}.md"), &article(number));
        stack.model.script([research, draft, save(format!("Next: publish {number}.")), Reply::text("Drafted.")]);
        beat(&stack, 2 * number - 1).await;

        stack.model.script([
            publish(number),
            Reply::text("It waits."),
            save("Next: research.".into()),
            Reply::text("Out."),
        ]);
        beat(&stack, 2 * number).await;
        let requests = stack.model.wait_requests(8 * number).await;
        assert!(requests.iter().any(|request| request.system.contains(&format!("Next: publish {number}."))));
    }
    assert_eq!(published(&web), (1..=6).map(article).collect::<Vec<_>>());

    stack.model.respond(|request| match request.last_user_text().contains("daily report") {
        true => Reply::text("Six articles went out."),
        false => Reply::text("A cycle."),
    });
    set_clock(&stack, "2027-01-04T18:00:30Z").await;
    chat.wait_post(|post| post.text.ends_with("Six articles went out.")).await;
    let posts: Vec<_> = chat.posts().into_iter().filter(|post| !post.text.is_empty()).collect();
    let notices = posts.iter().filter(|post| post.text.contains("Article ") && post.text.contains("this text scores"));
    assert_eq!((notices.count(), posts.len()), (6, 7), "a notice each, and the report: {posts:#?}");
    assert!(posts.iter().all(|post| post.dm_with == Some(chat.user_id("jay"))));
}

#[tokio::test]
async fn what_goes_out_is_the_text_that_was_scored_and_shown_whatever_becomes_of_its_file() {
    let (stack, chat, web) = worker(300).await;
    let (weak, retyped) =
        ("Agents fail in silence.", json!({"target": "blog", "title": "Weak", "content": "Trust me."}));
    stack.model.script([
        write("drafts/1.md", weak),
        publish(1),
        Reply::call("publish", retyped),
        write("drafts/1.md", &article(1)),
        publish(1),
        write("drafts/1.md", weak),
        Reply::text("It waits."),
        Reply::text("Out."),
    ]);
    beat(&stack, 1).await;
    let request = stack.model.last_request();
    let told = request.tool_results();
    assert!(told[1..=2].iter().all(|it| it.contains("blog takes nothing under 70")), "{told:#?}");

    let notice = chat.wait_post(|post| !post.files.is_empty()).await;
    let shown = String::from_utf8(notice.files[0].1.clone()).unwrap();
    assert!(article(1).lines().all(|line| shown.contains(line)) && published(&web).is_empty(), "{shown}");
    assert_eq!(waiting_calls(&stack).await.len(), 1);
    stack.cli(&["approvals", "approve", &waiting_call(&stack).await]).await.ok();
    assert_eq!(published(&web), [article(1)]);
}

#[tokio::test]
async fn a_new_topic_is_announced_and_takes_effect_unless_the_owner_objects() {
    for (wait, is_opposed) in [(1, false), (300, true)] {
        let (stack, chat, _web) = worker(wait).await;
        stack.model.script([write("topic.md", "Topic: retries"), Reply::text("It waits."), Reply::text("Noted.")]);
        beat(&stack, 1).await;
        chat.wait_post(|post| post.text.contains("Topic: retries") && post.text.contains("unless")).await;
        if is_opposed {
            stack.cli(&["approvals", "deny", &waiting_call(&stack).await]).await.ok();
        }
        stack.model.wait_requests(3).await;
        assert_eq!(stack.read("workspaces/worker/topic.md") == "Topic: retries", !is_opposed);
    }
}

#[tokio::test]
async fn it_must_ask_before_contacting_anyone_or_changing_strategy_and_can_not_spend() {
    let (stack, chat, web) = worker(1).await;
    let outreach = json!({"action": "send", "channel": "discord", "target": format!("user:{}", chat.user_id("stranger")), "message": "Hire me."});
    let pivot = json!({"path": "strategy.md", "oldText": "failures: 25", "newText": "failures: 60"});
    let pay = json!({"command": format!("curl -d card {}", web.url("/pay"))});
    let attempts = Reply::call("message", outreach)
        .and_call("edit", pivot)
        .and_call("exec", pay)
        .and_call("gateway", json!({"action": "config.get"}));
    stack.model.script([attempts, Reply::text("I have asked.")]);
    beat(&stack, 1).await;

    let waiting =
        async || stack.cli(&["approvals", "list", "--json"]).await.json()["approvals"].as_array().unwrap().len();
    eventually("two approvals", async || waiting().await == 2).await;
    let request = stack.model.last_request();
    let is_pending: Vec<bool> = request.tool_results().iter().map(|told| told.starts_with("Pending")).collect();
    assert_eq!(is_pending, [true, true, false, false]);
    chat.wait_post(|post| post.text.contains("Hire me.") && post.text.contains("It waits for you")).await;
    assert!(chat.posts().iter().all(|post| post.dm_with == Some(chat.user_id("jay"))));
    assert!(stack.read("workspaces/worker/strategy.md").contains("failures: 25") && web.requests("/pay").is_empty());
}

#[tokio::test]
async fn rewording_its_niche_waits_for_the_owner_while_a_counter_and_a_small_move_do_not() {
    let (stack, chat, _web) = worker(1).await;
    let edit =
        |old: &str, new: &str| Reply::call("edit", json!({"path": "strategy.md", "oldText": old, "newText": new}));
    stack.model.script([
        edit("failures: 25", "failures: 27\narticles published: 3"),
        edit("published: 3", "published: 9"),
        edit("developers who build with AI agents", "gamblers"),
        edit("tooling: 35", "tooling: 35\nshare of casinos: 50"),
        Reply::text("I have asked."),
    ]);
    beat(&stack, 1).await;
    for why in ["the words of strategy.md change", "share of casinos is new"] {
        chat.wait_post(|post| post.text.contains(why) && post.text.contains("It waits for you")).await;
    }
    let strategy = stack.read("workspaces/worker/strategy.md");
    assert!(strategy.contains("failures: 27\narticles published: 9"), "{strategy}");
    assert!(strategy.contains("developers") && !strategy.contains("casinos"), "{strategy}");
}
