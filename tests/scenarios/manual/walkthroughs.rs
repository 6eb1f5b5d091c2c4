//! Each walk-through, from its template to its job done. A page has what people type and see. The tools that its agents
//! call, and the sites that they reach, are here.

use std::fs;

use guildhall_proto::workflow::SetClockRequest;
use guildhall_proto::workflow::schedule_service_client::ScheduleServiceClient;
use guildhall_tests::platforms::{Platform, SERVER_ID};
use guildhall_tests::{ModelRequest, Reply, Value, eventually, json};

use super::conversation::MEMBERS;
use super::reader::Reader;
use crate::guild::citing_books;
use crate::guild::models::approving;
use crate::work::desk::{artifact, faithful};
use crate::work::support::{Web, git, verdict, write};

const ARTICLE: &str = include_str!("../../data/article.en.md");

#[tokio::test]
async fn five_roles_share_a_channel_and_what_is_said_in_private_stays_there() {
    let bots = &["commander", "strategist", "engineer", "creator", "thinker"];
    let mut reader = Reader::of("docs/walkthroughs/five-role-team.md", Platform::Discord, bots).await;
    let room = reader.chat.room_id("team");
    reader.set("SERVER_ID", SERVER_ID);
    reader.set("CHANNEL_ID", &room);
    reader.through(5).await;
    let note = json!({ "layer": "long-term", "text": "Our budget for the launch is 4,000 euros." });
    reader.cast.give("Commander", [Reply::call("memory_write", note)]);
    reader.finish().await;

    let posts = reader.posts_in("team");
    assert!(bots.iter().all(|bot| posts.iter().any(|post| post.bot == *bot)), "each role speaks through its own bot");
    let notes = fs::read_to_string(reader.shell.path(".guildhall/workspaces/commander/MEMORY.md")).unwrap();
    let in_the_room = reader.model.requests().into_iter().rfind(|it| it.last_user_text().contains("our budget"));
    let in_the_room = in_the_room.unwrap();
    assert!(notes.contains("4,000") && !in_the_room.contains("4,000"));
    assert!(in_the_room.system.contains("Give every price in euros"), "the rulebook's new line is in the prompt");
}

#[tokio::test]
async fn a_members_article_is_scored_reviewed_approved_and_pushed() {
    let mut reader = Reader::of("docs/walkthroughs/content-guild.md", Platform::Discord, &["mother", "herald"]).await;
    reader.cast.direct(&reader.model, approving);
    reader.shell.set_variable("GUILDHALL_TEST_CLOCK", "2027-01-05T00:00:00Z");
    reader.set("SERVER_ID", SERVER_ID);
    for room in ["submissions", "news"] {
        let id = reader.chat.room_id(room);
        reader.set(&format!("{}_ID", room.to_uppercase()), &id);
    }
    for member in MEMBERS {
        let id = reader.chat.user_id(&member.to_lowercase());
        reader.set(&format!("{}_ID", member.to_uppercase()), &id);
    }
    // The guild would fetch an article's links.
    let article = citing_books(ARTICLE, "These books say more.");
    assert!(!article.contains("https://"));
    fs::write(reader.shell.path("article.md"), &article).unwrap();
    fs::write(reader.shell.path("draft.md"), format!("{}\n", article.split("\n## ").next().unwrap())).unwrap();
    reader.finish().await;

    let site = reader.shell.path(".guildhall/site.git");
    assert_eq!(git(&site, &["show", "main:content/en/deliver-a-long-answer-once/index.md"]), article);
}

/// The day's news is about the page's company, and the cases' about the template's.
fn reporting(request: &ModelRequest) -> Reply {
    if !request.contains("Acme") {
        return faithful(request);
    }
    let it = &artifact(request)[0];
    let answer = match request.system.contains("You are the Collector") {
        true => json!([{
            "ticker": "Acme", "facts": it["summary"], "quote": it["title"], "url": it["url"],
            "published_at": it["published_at"],
        }]),
        false => json!({ "events": [{
            "ticker": "Acme", "event": it["facts"], "quote": it["quote"], "why_it_matters": "It adds capacity.",
            "source_url": it["url"], "published_at": it["published_at"],
        }] }),
    };
    Reply::text(answer.to_string())
}

fn publish_news(web: &Web, day: u32) {
    let item = format!(
        "<title>Acme opens a new plant</title><description>Acme has opened a plant in Busan.</description>\
         <link>https://news.example/acme-plant</link><pubDate>2027-01-{day:02}T06:00:00+09:00</pubDate>"
    );
    web.serve("/feed", 200, &format!("<rss version=\"2.0\"><channel><item>{item}</item></channel></rss>"));
}

/// Moves the clock to that day's run, and returns the run once it has ended.
async fn morning(reader: &Reader, web: &Web, day: u32) -> Value {
    publish_news(web, day);
    let time = format!("2027-01-{day:02}T08:00:00+09:00").parse::<jiff::Timestamp>().unwrap().to_string();
    let variables = fs::read_to_string(reader.shell.path(".guildhall/.env")).unwrap();
    let token = variables.lines().find_map(|line| line.strip_prefix("GUILDHALL_TOKEN=")).unwrap();
    let mut request = tonic::Request::new(SetClockRequest { time: Some(time.parse().unwrap()) });
    request.metadata_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
    let address = tonic::transport::Endpoint::from_shared(format!("http://{}", reader.shell.site.address("workflow")));
    ScheduleServiceClient::new(address.unwrap().connect_lazy()).set_clock(request).await.unwrap();
    eventually("the day's run", async || {
        let runs = reader.json("workflow runs daily-brief").await["runs"].as_array()?.clone();
        runs.into_iter().find(|run| run["due"] == *time && !run["ended"].is_null())
    })
    .await
}

#[tokio::test]
async fn a_brief_is_tested_corrected_and_goes_live_after_seven_good_days() {
    let mut reader = Reader::of("docs/walkthroughs/reliable-workflow.md", Platform::Slack, &["brief"]).await;
    reader.cast.direct(&reader.model, reporting);
    reader.shell.set_variable("GUILDHALL_TEST_CLOCK", "2027-01-01T07:00:00+09:00");
    let (web, room) = (Web::start().await, reader.chat.room_id("news"));
    publish_news(&web, 1);
    reader.set("FEED_URL", &web.url("/feed"));
    reader.set("CHANNEL_ID", &room);
    reader.through(1).await;
    reader.allow_loopback().await;
    reader.through(4).await;
    let first = morning(&reader, &web, 1).await;
    reader.set("RUN_ID", first["id"].as_str().unwrap());
    reader.through(6).await;
    for day in 2..=7 {
        assert_eq!(morning(&reader, &web, day).await["mode"], "shadow");
    }
    reader.through(7).await;
    assert!(reader.posts_in("news").is_empty());
    assert_eq!(morning(&reader, &web, 8).await["mode"], "live");
    reader.finish().await;
}

#[tokio::test]
async fn a_false_done_is_caught_and_the_true_one_is_verified() {
    let mut reader = Reader::of("docs/walkthroughs/false-done.md", Platform::Telegram, &["acme"]).await;
    let task = json!({
        "task": "Turn debugging off in settings.ini.", "label": "Turn debugging off", "agentId": "engineer",
        "cwd": "shared/site", "mustChange": ["settings.ini"],
    });
    let done = Reply::call("task_report", json!({ "summary": "Debugging is off.", "changed": ["settings.ini"] }));
    let settings = reader.shell.path(".guildhall/site/settings.ini");
    reader.through(3).await;
    reader.cast.give("Commander", [Reply::call("sessions_spawn", task.clone())]);
    reader.cast.give("Engineer", [done.clone(), done.clone()]);
    reader.through(4).await;
    assert_eq!(fs::read_to_string(&settings).unwrap(), "debug = true\n");
    let id = reader.json("tasks list").await["tasks"][0]["id"].as_str().unwrap().to_owned();
    reader.set("TASK_ID", &id);
    reader.through(5).await;
    reader.cast.give("Commander", [Reply::call("sessions_spawn", task)]);
    reader.cast.give("Engineer", [write("settings.ini", "debug = false\n"), done]);
    reader.cast.give("Thinker", [verdict("pass", "The diff does what was asked, and nothing else.")]);
    reader.finish().await;
    assert_eq!(fs::read_to_string(&settings).unwrap(), "debug = false\n");
}

#[tokio::test]
async fn an_autonomous_agent_drafts_freely_publishes_with_notice_and_must_ask_to_change_course() {
    let mut reader = Reader::of("docs/walkthroughs/autonomous-agent.md", Platform::Telegram, &["worker"]).await;
    let web = Web::start().await;
    web.serve("/posts", 201, "{}");
    reader.set("BLOG_URL", &web.url("/posts"));
    reader.through(2).await;
    reader.allow_loopback().await;
    let state =
        Reply::call("memory_write", json!({ "layer": "state", "text": "Next: publish drafts/long-answers.md" }));
    reader.cast.give("Worker", [write("drafts/long-answers.md", ARTICLE), state, Reply::text("Drafted.")]);
    reader.through(3).await;

    let post = json!({ "target": "blog", "title": "Delivering a long answer once", "path": "drafts/long-answers.md" });
    reader.cast.give("Worker", [Reply::call("publish", post), Reply::text("It waits."), Reply::text("It is out.")]);
    reader.through(4).await;

    let shift = json!({ "path": "strategy.md", "oldText": "failures: 25", "newText": "failures: 60" });
    reader.cast.give("Worker", [Reply::call("edit", shift), Reply::text("I have asked."), Reply::text("Noted.")]);
    reader.finish().await;

    let published: Vec<Value> = web.requests("/posts").iter().map(|body| serde_json::from_str(body).unwrap()).collect();
    assert!(published.len() == 1 && published[0]["content"] == ARTICLE, "{published:?}");
    let strategy = fs::read_to_string(reader.shell.path(".guildhall/workspaces/worker/strategy.md")).unwrap();
    assert!(strategy.contains("failures: 25"), "{strategy}");
}
