//! The `brief` template, from feeds on a local server to the fake Slack.

use guildhall_tests::platforms::{FakeChat, Platform, Post};
use guildhall_tests::{Gate, ModelRequest, Reply, Stack, Value, eventually, json};
use rustix::process::Signal;

use super::support::*;

const FILE: &str = "workflows/daily-brief.json5";

struct Desk {
    chat: FakeChat,
    stack: Stack,
    web: Web,
}

impl Desk {
    async fn open(is_split: bool) -> Self {
        let (chat, web) = (FakeChat::start(Platform::Slack, &["publisher"]).await, Web::start().await);
        let changes = json!({
            "channels": chat.channels(json!({})), "bindings": chat.bindings(), "owners": [chat.person("jay")],
            "cron": {"targets": {"news": {"channel": "slack", "to": chat.room_id("general")}}},
            "tools": {"web": loopback()},
        });
        let builder = Stack::template("brief", changes).env("GUILDHALL_TEST_CLOCK", "2027-01-01T00:00:00+09:00");
        let file = (builder.site.read(FILE).replace("to: \"owner\"", "to: \"news\""))
            .replace("https://www.yna.co.kr/rss/economy.xml", &web.url("/rss"))
            .replace("https://www.hankyung.com/feed/economy", &web.url("/atom"));
        assert!(!file.contains("https://"), "every source is local");
        let builder = builder.file(FILE, file);
        let stack = if is_split { builder.split() } else { builder }.start().await;
        stack.model.respond(faithful);
        stack.cli(&["workflow", "list"]).await.ok();
        Self { chat, stack, web }
    }

    /// One story of the day, twice over, beside an old one and one with no time.
    fn publish_news(&self, day: u32) {
        let item = |title: &str, link: &str, time: &str| {
            format!(
                "<item><title>{title}</title><link>https://news.example/{link}</link><pubDate>{time}</pubDate></item>"
            )
        };
        let items = [
            item(
                &format!("삼성전자 {day}일 실적"),
                &format!("{day}?utm_source=rss"),
                &format!("2027-01-{day:02} 07:00:00"),
            ),
            item("Old news", "old", "Mon, 28 Dec 2026 07:00:00 +0900"),
            item("Undated news", "undated", "recently"),
        ];
        self.web.serve("/rss", 200, &format!("<rss version=\"2.0\"><channel>{}</channel></rss>", items.concat()));
        let copy = format!(
            "<title>삼성전자, {day}일 실적</title><link href=\"https://copy.example/{day}\"/><updated>2027-01-{day:02}T07:30:00+09:00</updated>"
        );
        self.web.serve(
            "/atom",
            200,
            &format!("<feed xmlns=\"http://www.w3.org/2005/Atom\"><entry>{copy}</entry></feed>"),
        );
    }

    async fn dawn(&self, day: u32) {
        set_clock(&self.stack, &format!("2027-01-{day:02}T08:00:00+09:00")).await;
    }

    /// That day's runs, live first, once this many have ended.
    async fn runs_of(&self, day: u32, count: usize) -> Vec<Value> {
        let due = format!("2027-01-{day:02}T08:00:00+09:00").parse::<jiff::Timestamp>().unwrap().to_string();
        eventually("the day's runs", async || {
            let mut runs =
                self.stack.cli(&["workflow", "runs", "daily-brief", "--json"]).await.json()["runs"].as_array()?.clone();
            runs.retain(|run| run["due"] == *due && !run["ended"].is_null());
            runs.sort_by_key(|run| run["mode"].to_string());
            (runs.len() == count).then_some(runs)
        })
        .await
    }

    async fn day(&self, day: u32, count: usize) -> Vec<Value> {
        self.publish_news(day);
        self.dawn(day).await;
        self.runs_of(day, count).await
    }

    fn in_room(&self) -> Vec<Post> {
        self.chat.posts().into_iter().filter(|post| post.dm_with.is_none()).collect()
    }

    async fn report(&self) -> Value {
        self.stack.cli(&["workflow", "report", "daily-brief", "--json"]).await.ok().json()
    }

    async fn go_live(&self) {
        self.stack.cli(&["workflow", "promote", "daily-brief", "--override", "Tried by hand."]).await.ok();
    }
}

/// The last artifact that a step's agent was given.
fn artifact(request: &ModelRequest) -> Vec<Value> {
    let block = request.messages[0].text.rsplit("```json\n").next().unwrap();
    serde_json::from_str(block.trim_end_matches(['`', '\n'])).unwrap()
}

/// A collector and an editor that pass on what they are given.
fn faithful(request: &ModelRequest) -> Reply {
    let given = artifact(request).into_iter();
    if request.system.contains("You are the Collector") {
        let event = |it: Value| json!({"ticker": "삼성전자", "facts": it["title"], "url": it["url"], "published_at": it["published_at"]});
        return Reply::text(given.map(event).collect::<Value>().to_string()).usage(1000, 100);
    }
    let why = if request.system.contains("Be brief.") { "Briefly." } else { "It moves the index." };
    let row = |it: Value| json!({"ticker": it["ticker"], "event": it["facts"], "why_it_matters": why, "source_url": it["url"], "published_at": it["published_at"]});
    Reply::text(json!({"events": given.map(row).collect::<Value>()}).to_string()).usage(1000, 100)
}

#[tokio::test]
async fn the_brief_goes_from_shadow_to_live_over_seven_days_and_a_change_starts_again() {
    let desk = Desk::open(false).await;
    for day in 1..=7 {
        let run = desk.day(day, 1).await.remove(0);
        assert_eq!(
            (&run["mode"], &run["state"], &run["events"]),
            (&json!("shadow"), &json!("succeeded"), &json!(1)),
            "{run:#}"
        );
        if day == 6 {
            let early = desk.stack.cli(&["workflow", "promote", "daily-brief"]).await;
            assert!(
                early.code == 1 && early.stderr.contains("acceptedDays is 6 of 6, and must be 7 of 7"),
                "{early:?}"
            );
        }
    }
    let posts = desk.chat.posts();
    assert!(posts.len() == 7 && posts.iter().all(|post| post.dm_with == Some(desk.chat.user_id("jay"))), "{posts:#?}");
    let shadow = desk.report().await["versions"][0].clone();
    assert_eq!(
        (&shadow["passed"], &shadow["evidenceCoverage"], &shadow["usdPerAccepted"]),
        (&json!(true), &json!(1.0), &json!(0.0024))
    );
    assert!(shadow["medianLatencyMs"].as_u64().unwrap() > 0);

    assert_eq!(desk.day(8, 1).await[0]["mode"], "live");
    let text = desk.in_room().remove(0).text;
    assert!(
        text.contains("2027-01-08 07:00 KST")
            && text.contains("삼성전자 8일 실적")
            && text.contains("https://news.example/8"),
        "{text}"
    );
    assert!(!["utm_", "copy.example", "Old news", "Undated"].iter().any(|noise| text.contains(noise)), "{text}");
    let tools_of = |name| requests_of(&desk.stack, name).pop().unwrap().tools;
    assert_eq!(
        (tools_of("You are the Collector"), tools_of("You are the Editor")),
        (vec!["web_fetch".to_owned()], vec![])
    );
    assert!(requests_of(&desk.stack, "You are the Publisher").is_empty());

    let skill = "workspaces/editor/skills/write-brief/SKILL.md";
    desk.stack.write(skill, desk.stack.read(skill) + "\nBe brief.\n");
    eventually("a version in shadow", async || desk.report().await["shadow"].is_string()).await;
    desk.day(9, 2).await;
    assert!(desk.in_room()[1].text.contains("It moves the index."), "the version that passed keeps its own skill");
    assert!(desk.chat.posts().iter().any(|post| post.dm_with.is_some() && post.text.contains("Briefly.")));
    assert_eq!(desk.in_room().len(), 2);
}

#[tokio::test]
async fn a_source_that_is_down_is_a_gap_and_a_quiet_day_says_none_with_no_model_call() {
    let desk = Desk::open(false).await;
    desk.go_live().await;
    desk.publish_news(1);
    desk.web.serve("/atom", 503, "Back soon.");
    desk.dawn(3).await;
    assert_eq!(desk.runs_of(3, 1).await[0]["state"], "succeeded");
    let text = desk.in_room().remove(0).text;
    assert!(
        text.contains("Material events: none.")
            && text.contains("Gap: 한국경제 is missing, as it answered with HTTP 503."),
        "{text}"
    );
    assert!(desk.stack.model.requests().is_empty());
}

#[tokio::test]
async fn a_feed_that_costs_too_much_to_read_is_a_gap_and_the_other_sources_are_read() {
    let desk = Desk::open(false).await;
    desk.go_live().await;
    desk.publish_news(1);
    // Each link takes a copy of the long base address, which comes to 2 GB.
    let base = format!("https://copy.example/{}/", "a".repeat(100_000));
    let entries = "<entry><link href=\"a\"/></entry>".repeat(20_000);
    desk.web.serve(
        "/atom",
        200,
        &format!("<feed xmlns=\"http://www.w3.org/2005/Atom\" xml:base=\"{base}\">{entries}</feed>"),
    );
    desk.dawn(1).await;
    assert_eq!(desk.runs_of(1, 1).await[0]["state"], "succeeded");
    let text = desk.in_room().remove(0).text;
    assert!(text.contains("삼성전자") && text.contains("한국경제 is missing, as it can't be read within"), "{text}");
}

#[tokio::test]
async fn an_invented_event_goes_back_and_one_that_stays_is_never_delivered() {
    let desk = Desk::open(false).await;
    desk.go_live().await;
    desk.stack.model.respond(|request| {
        let row = json!({"ticker": "NAVER", "event": "A merger.", "why_it_matters": "Big.", "source_url": "https://rumour.example/1", "published_at": "2027-01-01T00:00:00Z"});
        let is_stubborn = request.contains("2일 실적");
        let invents = request.system.contains("You are the Editor") && (is_stubborn || request.messages.len() == 1);
        if invents { Reply::text(json!({"events": [row]}).to_string()) } else { faithful(request) }
    });
    let mended = desk.day(1, 1).await.remove(0);
    assert_eq!((&mended["state"], &mended["retries"]), (&json!("succeeded"), &json!(1)));
    assert!(
        desk.stack
            .model
            .last_request()
            .last_user_text()
            .contains("/events/0/source_url: \"https://rumour.example/1\" is not the url")
    );

    let refused = desk.day(2, 1).await.remove(0);
    assert_eq!(
        (&refused["state"], &refused["valid"], &refused["unsupportedEvents"]),
        (&json!("failed"), &json!(false), &json!(1))
    );
    assert!(desk.chat.wait_post(|post| post.text.contains("failed")).await.dm_with.is_some());
    assert_eq!(
        (desk.in_room().len(), requests_of(&desk.stack, "You are the Collector").len()),
        (1, 2),
        "only the editor was asked again"
    );
    let kept = desk
        .stack
        .cli(&["workflow", "show", refused["id"].as_str().unwrap(), "--artifact", "draft:refused:3"])
        .await
        .ok();
    assert!(kept.stdout.contains("A merger."));
}

#[tokio::test]
async fn killing_the_service_at_each_step_repeats_no_delivery() {
    let desk = Desk::open(true).await;
    let (stack, [feed, collector, editor]) = (&desk.stack, [Gate::new(), Gate::new(), Gate::new()]);
    desk.go_live().await;
    let gates = [collector.clone(), editor.clone()];
    stack.model.respond(move |request| {
        faithful(request).held(&gates[usize::from(request.system.contains("You are the Editor"))])
    });
    let restart = async |meanwhile: &dyn Fn()| {
        stack.kill("workflow");
        meanwhile();
        stack.spawn("workflow").await;
    };
    let run = async || stack.cli(&["workflow", "show", "daily-brief-20261231T230000Z", "--json"]).await.json();

    desk.publish_news(1);
    desk.web.hold("/rss", &feed);
    desk.dawn(1).await;
    eventually("the feed to be asked", async || !desk.web.requests("/rss").is_empty()).await;
    restart(&|| feed.open()).await;
    stack.model.wait_requests(1).await;
    restart(&|| collector.open()).await;
    stack.model.wait_requests(2).await;
    // With these two stopped, the run is caught at validation, and then with its post in the outbox.
    let (scorer, gateway) = (stack.process("scorer"), stack.process("gateway"));
    scorer.signal(Signal::STOP);
    gateway.stop().await;
    restart(&|| editor.open()).await;
    eventually("validation", async || run().await["steps"][6]["state"] == "done").await;
    restart(&|| scorer.signal(Signal::CONT)).await;
    eventually("the post to be queued", async || run().await["state"] == "delivering").await;
    stack.kill("workflow");
    stack.spawn("gateway").await;
    desk.chat.wait_posts(1).await;
    stack.spawn("workflow").await;

    assert_eq!(desk.runs_of(1, 1).await[0]["state"], "succeeded");
    desk.day(2, 1).await;
    assert_eq!((desk.chat.posts().len(), stack.model.requests().len()), (2, 4), "one post and two model calls a day");
}
