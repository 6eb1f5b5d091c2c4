//! A workflow's cases, and long lists through its built-in steps. Each is timed as a person would, around the command.

use std::time::{Duration, Instant};

use axum::extract::Path;
use axum::routing::get;
use guildhall_tests::{ModelRequest, Reply, Stack, Value, json};
use jiff::{SignedDuration, Timestamp};

use super::{NONE, row};

const CASES: usize = 100;
const FEEDS: usize = 10;
const ITEMS_OF_A_FEED: usize = 1000;
const BRIEF: &str = "workflows/daily-brief.json5";

pub async fn workflows() {
    cases().await;
    items().await;
}

/// The middle of three runs, and what the last one printed.
async fn timed(stack: &Stack, arguments: &[&str]) -> (String, Value) {
    let (mut times, mut printed) = (Vec::<Duration>::new(), Value::Null);
    for _ in 0..3 {
        let start = Instant::now();
        let output = stack.cli(arguments).await;
        times.push(start.elapsed());
        printed = output.ok().json();
    }
    times.sort();
    (format!("{:.2} s", times[1].as_secs_f64()), printed)
}

/// It reports the first article that it is given.
fn desk(request: &ModelRequest) -> Reply {
    let block = request.messages[0].text.rsplit("```json\n").next().unwrap();
    let mut first = serde_json::from_str::<Value>(block.trim_end_matches(['`', '\n'])).unwrap()[0].take();
    if request.system.contains("You are the Collector") {
        (first["ticker"], first["facts"], first["quote"]) =
            (json!("삼성전자"), first["title"].clone(), first["title"].clone());
        return Reply::text(json!([first]).to_string());
    }
    let row = json!({"ticker": "삼성전자", "event": first["facts"], "quote": first["quote"], "why_it_matters": "실적에 영향을 준다.",
                     "source_url": first["url"], "published_at": first["published_at"]});
    Reply::text(json!({"events": [row]}).to_string())
}

async fn cases() {
    let builder = Stack::template("brief", json!({"agents": {"defaults": {"budget": {"usdPerDay": 100_000}}}}));
    let stack = builder.split().start().await;
    stack.model.respond(desk);
    std::fs::remove_dir_all(stack.path("workflows/daily-brief/cases")).unwrap();
    for case in 0..CASES {
        let article = |n: usize| {
            json!({"title": format!("삼성전자, {case}번째 주의 {n}번째 공급계약 체결"), "url": format!("https://wire.example/{case}/{n}"),
                   "published_at": format!("2027-01-03T12:{n:02}:00Z"), "summary": "계약 상대와 기간은 공시에 적혀 있다. ".repeat(6)})
        };
        let expected =
            json!({"ticker": "삼성전자", "source_url": article(0)["url"], "published_at": article(0)["published_at"]});
        let sources = json!({"연합뉴스": {"read": (0..20).map(article).collect::<Value>()}});
        let text =
            json!({"time": "2027-01-04T00:00:00Z", "sources": sources, "expect": {"output": {"events": [expected]}}});
        stack.write(&format!("workflows/daily-brief/cases/{case}.json"), text.to_string());
    }
    let check = ["workflow", "check", "daily-brief", "--json"];
    let (with_scripts, printed) = timed(&stack, &check).await;
    assert_eq!(printed["cases"].as_array().unwrap().len(), CASES);
    let file = stack
        .read(BRIEF)
        .replace(r#"code: "script", command: "python3 daily-brief/normalize.py""#, r#"code: "parse-times""#);
    stack.write(BRIEF, file.replace(r#"{ rule: "script", command: "python3 daily-brief/validate.py" },"#, ""));
    assert!(!stack.read(BRIEF).contains("python3"));
    row("100 cases of the brief, with built-in steps and an instant model", timed(&stack, &check).await.0, NONE);
    row("The same with its two Python scripts", with_scripts, NONE);
}

/// Every other story is in two feeds, and one in ten is about the watchlist.
fn feed(number: usize, now: Timestamp) -> String {
    let item = |n: usize| {
        let story = if n.is_multiple_of(2) { number / 2 } else { number + FEEDS } * ITEMS_OF_A_FEED + n;
        let time = (now - SignedDuration::from_secs(60 + 90 * n as i64)).strftime("%a, %d %b %Y %T +0000");
        format!(
            "<item><title>{}, {story}번째 소식을 발표했다</title><link>https://feed{number}.example/{n}?utm_source=rss&amp;id={story}</link>\
             <pubDate>{time}</pubDate><description>&lt;p&gt;{}&lt;/p&gt;</description></item>",
            if n.is_multiple_of(10) { "삼성전자" } else { "어느 회사" },
            "회사는 이날 공시를 통해 이같이 밝혔다. ".repeat(5),
        )
    };
    format!("<rss version=\"2.0\"><channel>{}</channel></rss>", (0..ITEMS_OF_A_FEED).map(item).collect::<String>())
}

async fn items() {
    let feeds: Vec<String> = (0..FEEDS).map(|number| feed(number, Timestamp::now())).collect();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let source = |number| json!({"name": format!("feed{number}"), "url": format!("http://{}/{number}", listener.local_addr().unwrap())});
    let sources: Value = (0..FEEDS).map(source).collect();
    let routes =
        axum::Router::new().route("/{number}", get(async move |Path(number): Path<usize>| feeds[number].clone()));
    let server = tokio::spawn(async { axum::serve(listener, routes).await });
    let steps = json!([
        {"id": "read", "code": "read-feeds"},
        {"id": "urls", "code": "normalize-urls", "inputs": ["read"]},
        {"id": "times", "code": "parse-times", "inputs": ["urls"]},
        {"id": "recent", "code": "window", "hours": 24, "inputs": ["times"]},
        {"id": "events", "code": "deduplicate", "inputs": ["recent"]},
        {"id": "top", "code": "filter", "inputs": ["events"], "keep": "[item.title, item.summary] is mentioning('삼성전자')",
         "sortBy": "item.published_at", "descending": true, "limit": 20},
        {"id": "check", "code": "validate", "inputs": ["top"]},
        {"id": "post", "code": "render", "inputs": ["check"], "template": {"row": "{title} {url}"}},
    ]);
    let file = json!({"sources": sources, "steps": steps, "output": {"type": "array"}, "delivery": {"to": "none"}});
    let builder = Stack::with(json!({"tools": {"web": {"fetch": {"allowHosts": ["127.0.0.1"]}}}}));
    let stack = builder.file("workflows/news.json5", file.to_string()).split().start().await;
    let (took, run) = timed(&stack, &["workflow", "test", "news", "--json"]).await;
    let read: u64 = run["sources"].as_array().unwrap().iter().map(|source| source["items"].as_u64().unwrap()).sum();
    assert_eq!(
        (read as usize, run["text"].as_str().unwrap().matches("삼성전자").count()),
        (FEEDS * ITEMS_OF_A_FEED, 20)
    );
    row("10,000 items from ten feeds through the steps that read, clean, group and filter", took, NONE);
    server.abort();
}
