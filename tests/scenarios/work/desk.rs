//! The `brief` template, with feeds on a local server, the fake Slack, and agents that follow their skills.

use guildhall_tests::platforms::{FakeChat, Platform, Post};
use guildhall_tests::{ModelRequest, Output, Reply, Stack, Value, eventually, json};

use super::support::*;

pub const COLLECTING: &str = "workspaces/collector/skills/collect-events/SKILL.md";
pub const FILE: &str = "workflows/daily-brief.json5";

pub struct Desk {
    pub chat: FakeChat,
    pub stack: Stack,
    pub web: Web,
}

impl Desk {
    /// Without the template's cases, whose model calls would be mixed with a run's.
    pub async fn open(is_split: bool) -> Self {
        let desk = Self::with_cases(is_split).await;
        std::fs::remove_dir_all(desk.stack.path("workflows/daily-brief/cases")).unwrap();
        desk
    }

    pub async fn with_cases(is_split: bool) -> Self {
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
    pub fn publish_news(&self, day: u32) {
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
            item("삼성전자 Old news", "old", "Mon, 28 Dec 2026 07:00:00 +0900"),
            item("삼성전자 Undated news", "undated", "recently"),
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

    pub async fn dawn(&self, day: u32) {
        set_clock(&self.stack, &format!("2027-01-{day:02}T08:00:00+09:00")).await;
    }

    /// That day's runs, live first, once this many have ended.
    pub async fn runs_of(&self, day: u32, count: usize) -> Vec<Value> {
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

    pub async fn day(&self, day: u32, count: usize) -> Vec<Value> {
        self.publish_news(day);
        self.dawn(day).await;
        self.runs_of(day, count).await
    }

    pub fn in_room(&self) -> Vec<Post> {
        self.chat.posts().into_iter().filter(|post| post.dm_with.is_none()).collect()
    }

    pub async fn report(&self) -> Value {
        self.stack.cli(&["workflow", "report", "daily-brief", "--json"]).await.ok().json()
    }

    pub async fn workflow(&self, arguments: &[&str]) -> Output {
        self.stack.cli(&[&["workflow"], arguments].concat()).await
    }

    pub async fn go_live(&self) {
        self.stack.cli(&["workflow", "promote", "daily-brief", "--override", "Tried by hand."]).await.ok();
    }
}

/// The last artifact that a step's agent was given.
pub fn artifact(request: &ModelRequest) -> Vec<Value> {
    let block = request.messages[0].text.rsplit("```json\n").next().unwrap();
    serde_json::from_str(block.trim_end_matches(['`', '\n'])).unwrap()
}

/// A collector that applies a rule only while its skill has it, and an editor that passes on what it is given.
pub fn faithful(request: &ModelRequest) -> Reply {
    let (mut given, is_told) = (artifact(request), |words| request.system.contains(words));
    if is_told("You are the Collector") {
        given.retain(|it| !is_told("A passing mention") || it["title"].as_str().unwrap().contains("삼성전자"));
        let tells_results = |it: &Value| it["summary"].as_str().unwrap().contains("영업이익 12조원");
        given.dedup_by(|later, first| is_told("keep the earliest") && tells_results(later) && tells_results(first));
        let event = |it: Value| {
            let facts = if it["summary"] == "" { &it["title"] } else { &it["summary"] };
            json!({"ticker": "삼성전자", "facts": facts, "quote": it["title"], "url": it["url"], "published_at": it["published_at"]})
        };
        return Reply::text(given.into_iter().map(event).collect::<Value>().to_string()).usage(1000, 100);
    }
    let why = if is_told("Be brief.") { "Briefly." } else { "It moves the index." };
    let row = |it: Value| {
        json!({"ticker": it["ticker"], "event": it["facts"], "quote": it["quote"], "why_it_matters": why,
               "source_url": it["url"], "published_at": it["published_at"]})
    };
    Reply::text(json!({"events": given.into_iter().map(row).collect::<Value>()}).to_string()).usage(1000, 100)
}
