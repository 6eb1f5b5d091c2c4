//! The `brief` template, from feeds on a local server to the fake Slack.

use guildhall_tests::{Gate, Reply, Value, eventually, json};
use rustix::process::Signal;

use super::desk::*;
use super::support::*;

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
async fn a_feed_that_is_made_to_cost_too_much_is_a_gap_and_the_other_sources_are_read() {
    let desk = Desk::open(false).await;
    desk.go_live().await;
    desk.publish_news(1);
    // If each link took a copy of the long base address, they would come to 2 GB.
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
    assert!(text.contains("삼성전자") && text.contains("Gap: 한국경제 is missing"), "{text}");
}

#[tokio::test]
async fn an_invented_event_goes_back_and_one_that_stays_is_never_delivered() {
    let desk = Desk::open(false).await;
    desk.go_live().await;
    desk.stack.model.respond(|request| {
        let row = json!({"ticker": "NAVER", "event": "A merger.", "quote": "A merger is near.", "why_it_matters": "Big.", "source_url": "https://rumour.example/1", "published_at": "2027-01-01T00:00:00Z"});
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
    eventually("validation", async || run().await["steps"][7]["state"] == "done").await;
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

#[tokio::test]
async fn a_figure_from_a_page_that_the_collector_read_stands_and_a_changed_one_does_not() {
    let desk = Desk::open(false).await;
    desk.go_live().await;
    let page = desk.web.url("/story");
    desk.web.serve("/story", 200, "삼성전자의 영업이익은 12조원이다.");
    let item = format!(
        "<item><title>삼성전자 4분기 실적 발표</title><link>{page}</link><pubDate>2027-01-01 07:00:00</pubDate></item>"
    );
    desk.web.serve("/rss", 200, &format!("<rss version=\"2.0\"><channel>{item}</channel></rss>"));
    desk.web.serve("/atom", 200, "<rss version=\"2.0\"><channel></channel></rss>");
    desk.stack.model.respond(move |request| match (request.system.contains("You are the Collector"), request.messages.len()) {
        (true, 1) => Reply::call("web_fetch", json!({"url": page})),
        (true, _) if request.contains("12조원") => faithful(request),
        (true, _) => Reply::text("[]"),
        (false, tries) => {
            let (event, given) = (if tries == 1 { "영업이익 21조" } else { "영업이익 12조" }, artifact(request).remove(0));
            let row = json!({"ticker": "삼성전자", "event": event, "quote": given["quote"], "why_it_matters": "크다.",
                             "source_url": page, "published_at": given["published_at"]});
            Reply::text(json!({"events": [row]}).to_string())
        }
    });
    desk.dawn(1).await;
    let run = desk.runs_of(1, 1).await.remove(0);
    assert_eq!(run["refusals"], json!(["/events/0/event: the figure \"21조\" is not in the cited source"]));
    assert!(desk.in_room()[0].text.contains("영업이익 12조"));

    desk.workflow(&["case", run["id"].as_str().unwrap()]).await.ok();
    desk.web.serve("/story", 404, "");
    desk.workflow(&["check", "daily-brief"]).await.ok();
    assert_eq!(desk.web.requests("/story").len(), 1, "the case answers the collector's fetch");
}

#[tokio::test]
async fn a_day_on_which_no_source_could_be_used_is_not_accepted_and_each_drop_is_counted() {
    let desk = Desk::open(false).await;
    let item =
        "<item><title>삼성전자 & 실적</title><link>https://news.example/1</link><pubDate>recently</pubDate></item>";
    desk.web.serve("/rss", 200, &format!("<rss version=\"2.0\"><channel>{item}{item}</channel></rss>"));
    desk.web.serve(
        "/atom",
        200,
        "<feed xmlns=\"http://www.w3.org/2005/Atom\"><entry><title>No link</title></entry></feed>",
    );
    desk.dawn(1).await;
    let run = desk.runs_of(1, 1).await.remove(0);
    let lost = |source, items, step, reason| json!({"source": source, "items": items, "read": false, "dropped": [{"step": step, "reason": reason, "count": items}]});
    assert_eq!(
        run["sources"],
        json!([lost("연합뉴스", 2, "clean", "unknown-time"), lost("한국경제", 1, "urls", "no-address")])
    );
    let text = desk.chat.wait_posts(1).await.remove(0).text;
    assert!(
        text.contains("No source could be read.")
            && text.contains("none of its 2 items has a time")
            && !text.contains("events: none"),
        "{text}"
    );
    assert_eq!(desk.report().await["versions"][0]["accepted"], 0);
}

#[tokio::test]
async fn a_new_model_or_persona_starts_a_shadow_and_a_new_ticker_does_not() {
    let desk = Desk::open(false).await;
    let stack = &desk.stack;
    desk.go_live().await;
    stack.write(FILE, stack.read(FILE).replace("\"NAVER\"],", "\"NAVER\", \"카카오\"],"));
    assert!(desk.report().await["shadow"].is_null());
    desk.day(1, 1).await;
    let first = stack.model.last_request();
    assert!(first.contains("카카오") && !first.system.contains("SKILL.md"), "{}", first.system);

    stack.write("workspaces/editor/SOUL.md", "You are the Editor. Be brief.");
    let with_persona = desk.report().await["shadow"].clone();
    let mut config: Value = serde_json::from_str(&stack.read("guildhall.json5")).unwrap();
    config["agents"]["list"][1]["model"] = json!("fake/other");
    config["models"]["providers"]["fake"]["models"].as_array_mut().unwrap().push(json!({"id": "other"}));
    stack.write("guildhall.json5", config.to_string());
    eventually("another version", async || with_persona.is_string() && desk.report().await["shadow"] != with_persona)
        .await;
    desk.day(2, 2).await;
    let mut editors: Vec<_> = requests_of(stack, "You are the Editor")
        .split_off(1)
        .into_iter()
        .map(|it| (it.system.contains("Be brief."), it.model))
        .collect();
    editors.sort();
    assert_eq!(editors, [(false, first.model), (true, "other".to_owned())], "the live version keeps its own");
}
