//! The `weekly` template: a JSON API and a CSV, with a loop, a branch and an approval.

use guildhall_tests::platforms::{FakeChat, Platform, Post};
use guildhall_tests::{Gate, ModelRequest, Reply, Stack, Value, eventually, json};
use rustix::process::Signal;

use super::support::*;

const FILE: &str = "workflows/weekly-report.json5";
const RUN: &str = "weekly-report-20270104T090000Z";

struct Office {
    chat: FakeChat,
    stack: Stack,
    web: Web,
}

fn analyst(request: &ModelRequest) -> Reply {
    let item: Value = serde_json::from_str(
        request.messages[0].text.rsplit("```json\n").next().unwrap().trim_end_matches(['`', '\n']),
    )
    .unwrap();
    Reply::text(json!({"shop": item["shop"], "note": "Saturday was slow."}).to_string())
}

impl Office {
    /// The report is live, and is due on the next Monday.
    async fn open(is_split: bool) -> Self {
        let (chat, web) = (FakeChat::start(Platform::Slack, &["analyst"]).await, Web::start().await);
        let changes = json!({
            "channels": chat.channels(json!({})), "bindings": chat.bindings(), "owners": [chat.person("jay")],
            "cron": {"targets": {"sales": {"channel": "slack", "to": chat.room_id("general")}}},
            "tools": {"web": loopback()}, "agents": {"defaults": {"userTimezone": "UTC"}},
        });
        let builder = Stack::template("weekly", changes)
            .env("GUILDHALL_TEST_CLOCK", "2027-01-03T00:00:00Z")
            .env("SHOP_API_KEY", "shop-key-1");
        let file = builder
            .site
            .read(FILE)
            .replace("to: \"owner\"", "to: \"sales\"")
            .replace("https://shop.example", &web.url(""));
        let builder = builder.file(FILE, file);
        let stack = if is_split { builder.split() } else { builder }.start().await;
        stack.model.respond(analyst);
        web.serve("/api/shops", 200, r#"[{"id": 1}, {"id": "강남"}]"#);
        web.serve("/api/shops/1/week", 200, r#"{"shop": "Harbour", "days": [{"sales": 700}, {"sales": 900}]}"#);
        web.serve(
            "/api/shops/%EA%B0%95%EB%82%A8/week",
            200,
            r#"{"shop": "강남", "days": [{"sales": 650}, {"sales": 50}]}"#,
        );
        web.serve("/targets.csv", 200, "Weekly targets\r\n\r\nShop;Target\r\nHarbour;1,500\r\n강남;₩1,400\r\n");
        stack.cli(&["workflow", "promote", "weekly-report", "--override", "Tried by hand."]).await.ok();
        Self { chat, stack, web }
    }

    async fn run(&self) -> Value {
        self.stack.cli(&["workflow", "show", RUN, "--json"]).await.json()
    }

    async fn question(&self) -> Post {
        self.chat.wait_post(|post| !post.buttons.is_empty()).await
    }

    fn in_room(&self) -> Vec<Post> {
        self.chat.posts().into_iter().filter(|post| post.dm_with.is_none()).collect()
    }
}

#[tokio::test]
async fn the_weekly_report_survives_a_kill_at_each_step_and_is_posted_once_when_approved() {
    let office = Office::open(true).await;
    let Office { stack, web, chat } = &office;
    let [shops, targets, week, model] = [(); 4].map(|()| Gate::new());
    let paths = [("/api/shops", &shops), ("/targets.csv", &targets), ("/api/shops/1/week", &week)];
    paths.iter().for_each(|(path, gate)| web.hold(path, gate));
    let held = model.clone();
    stack.model.respond(move |request| analyst(request).held(&held));
    let restart = async |meanwhile: &dyn Fn()| {
        stack.kill("workflow");
        meanwhile();
        stack.spawn("workflow").await;
    };
    set_clock(stack, "2027-01-04T09:00:00Z").await;
    for (path, gate) in paths {
        eventually(path, async || !web.requests(path).is_empty()).await;
        restart(&|| gate.open()).await;
    }
    stack.model.wait_requests(1).await;
    // The steps that wait for nothing are committed with the one before them. So the next stop is at the scorer.
    let scorer = stack.process("scorer");
    scorer.signal(Signal::STOP);
    restart(&|| model.open()).await;
    restart(&|| scorer.signal(Signal::CONT)).await;

    let question = office.question().await;
    assert!(
        question.dm_with.is_some() && question.text.contains("강남: Saturday was slow.") && office.in_room().is_empty(),
        "{question:?}"
    );
    restart(&|| ()).await;
    set_clock(stack, "2027-01-04T20:00:00Z").await;
    stack.kill("workflow");
    chat.press("jay", &question, "Approve");
    eventually("the decision", async || waiting_calls(stack).await.is_empty()).await;
    stack.process("gateway").stop().await;
    stack.spawn("workflow").await;
    eventually("the post to be queued", async || office.run().await["state"] == "delivering").await;
    stack.kill("workflow");
    stack.spawn("gateway").await;
    stack.spawn("workflow").await;

    eventually("the run to end", async || office.run().await["state"] == "succeeded").await;
    let [post] = &office.in_room()[..] else { panic!("{:#?}", chat.posts()) };
    for words in ["2027-01-04: 2,300", "Harbour: 1,600, or 107% of its target", "강남: Saturday was slow."] {
        assert!(post.text.contains(words), "{}", post.text);
    }
    let asked = chat.posts().iter().filter(|post| post.text.contains("wants to go on")).count();
    assert_eq!((asked, stack.model.requests().len()), (1, 1));
}

#[tokio::test]
async fn a_good_week_calls_no_model_and_a_denial_stops_the_post_and_teaches_the_next_run() {
    let office = Office::open(false).await;
    let Office { stack, web, chat } = &office;
    web.serve("/targets.csv", 200, "Shop,Target\nHarbour,100\n강남,100\n");
    set_clock(stack, "2027-01-04T09:00:00Z").await;
    assert!(office.question().await.text.contains("No shop fell behind.") && stack.model.requests().is_empty());
    chat.say("jay", &format!("/deny {} The targets are last year's.", waiting_call(stack).await)).dm("analyst").send();
    eventually("the run to end", async || office.run().await["state"] == "failed").await;
    assert!(office.in_room().is_empty() && chat.posts().iter().all(|post| !post.text.contains("failed")));

    web.serve("/targets.csv", 200, "Shop,Target\nHarbour,100\n강남,9000\n");
    let test = stack.cli(&["workflow", "test", "weekly-report", "--json"]).await.ok().json();
    assert!(test["wouldHaveDone"][0]["needsApproval"] == true && waiting_calls(stack).await.is_empty(), "{test:#}");
    assert!(stack.model.last_request().system.contains("The targets are last year's."));
    stack.cli(&["workflow", "check", "weekly-report"]).await.ok();
}
