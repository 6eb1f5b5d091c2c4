//! Cron jobs, heartbeats and health checks.

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Gate, Reply, Site, Stack, StackBuilder, Value, eventually, json};

use super::support::*;

const START: &str = "2027-01-04T00:00:00Z";

fn with_jobs(jobs: Value) -> StackBuilder {
    Stack::with(json!({"cron": {"jobs": jobs}})).env("GUILDHALL_TEST_CLOCK", START)
}

/// Ada on Slack, with `jay` as the owner and `general` as the target `ops`.
async fn on_slack(changes: Value) -> (FakeChat, StackBuilder) {
    let chat = FakeChat::start(Platform::Slack, &["ada"]).await;
    let mut config = json!({"channels": chat.channels(json!({"requireMention": false})), "bindings": chat.bindings(), "owners": [chat.person("jay")]});
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    config["cron"]["targets"] = json!({"ops": {"channel": "slack", "to": chat.room_id("general")}});
    (chat, Stack::with(config).env("GUILDHALL_TEST_CLOCK", START))
}

fn states(runs: &[Value]) -> Vec<&str> {
    runs.iter().map(|run| run["state"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn next_prints_utc_instants_with_no_server() {
    let site = Site::new();
    let next = async |expression, tz, from| {
        site.cli(&["cron", "next", expression, "--tz", tz, "--from", from, "--count", "2"]).await
    };
    let over_the_gap = next("30 2 * * *", "America/New_York", "2027-03-14T00:00:00Z").await.ok();
    assert_eq!(over_the_gap.stdout, "2027-03-14T07:00:00Z\n2027-03-15T06:30:00Z\n");
    assert_eq!(
        next("0 9 * * MON", "Asia/Seoul", "2027-01-04T09:00").await.stdout,
        "2027-01-11T00:00:00Z\n2027-01-18T00:00:00Z\n"
    );
    let refused = next("0 9 * * *", "Seoul", START).await;
    assert!(refused.code == 2 && refused.stderr.contains("no time zone \"Seoul\""), "{refused:?}");
}

#[tokio::test]
async fn a_long_job_runs_once_for_its_instant_across_replicas_and_restarts() {
    let job = json!({"id": "digest", "cron": "0 16 * * *", "tz": "Asia/Shanghai", "message": "Write the digest.", "deliver": "ops"});
    let (chat, builder) = on_slack(json!({"cron": {"jobs": [job]}})).await;
    let stack = builder.file("workspaces/ada/MEMORY.md", "The owner's PIN is 4711.").split().start().await;
    stack.replica("workflow", &[]).await;
    let running = Gate::new();
    stack.model.script([Reply::text("Monday's digest.").held(&running), Reply::text("Tuesday's digest.")]);
    set_clock(&stack, "2027-01-04T08:00:00Z").await;
    assert!(!stack.model.wait_requests(1).await[0].contains("4711"), "a job for a room does not see the owner's notes");

    stack.kill("workflow");
    stack.spawn("workflow").await;
    set_clock(&stack, "2027-01-04T08:02:30Z").await;
    running.open();
    chat.wait_posts(1).await;
    set_clock(&stack, "2027-01-05T08:00:00Z").await;
    let texts: Vec<_> = chat.wait_posts(2).await.into_iter().map(|post| post.text).collect();
    assert_eq!(texts, ["Monday's digest.", "Tuesday's digest."]);
    let due: Vec<_> = ended_runs(&stack, "digest", 2).await.iter().map(|run| run["due"].clone()).collect();
    assert_eq!(
        (due, stack.model.requests().len()),
        (vec![json!("2027-01-05T08:00:00Z"), json!("2027-01-04T08:00:00Z")], 2)
    );
}

#[tokio::test]
async fn missed_instants_are_made_up_once_or_skipped_and_runs_never_overlap() {
    let jobs = json!([
        {"id": "once", "cron": "0 * * * *", "message": "Made up.", "deliver": "none"},
        {"id": "skip", "cron": "0 * * * *", "message": "Skipped.", "deliver": "none", "missed": "skip"},
    ]);
    let stack = with_jobs(jobs).start().await;
    let running = Gate::new();
    stack.model.script([Reply::text("ok").held(&running)]);
    set_clock(&stack, "2027-01-04T05:30:00Z").await;
    assert_eq!(states(&ended_runs(&stack, "skip", 1).await), ["skipped"]);
    stack.model.wait_requests(1).await;

    set_clock(&stack, "2027-01-04T06:30:00Z").await;
    ended_runs(&stack, "skip", 2).await;
    running.open();
    let runs = ended_runs(&stack, "once", 2).await;
    assert_eq!(
        (states(&runs), &runs[1]["missed"], &runs[1]["due"]),
        (vec!["skipped", "ok"], &json!(4), &json!("2027-01-04T05:00:00Z"))
    );
    assert_eq!(stack.model.requests().len(), 1);
}

#[tokio::test]
async fn jobs_are_added_listed_and_removed_and_only_a_main_one_keeps_its_session() {
    let stack = with_jobs(json!([{"id": "fixed", "cron": "0 0 1 1 *", "message": "Happy new year."}])).start().await;
    let add = async |id, rest: &[&str]| {
        stack.cli(&[&["cron", "add", id, "--deliver", "none", "--message", id], rest].concat()).await
    };
    add("in-main", &["--every", "1h", "--session", "main"]).await.ok();
    add("alone", &["--every", "1h"]).await.ok();
    add("알림", &["--at", "2027-01-04T10:30", "--tz", "Asia/Seoul"]).await.ok();
    for (refused, why) in [
        (add("alone", &["--every", "2h"]).await, "already"),
        (add("late", &["--at", "2027-01-01T00:00Z"]).await, "has passed"),
        (add("odd", &["--cron", "0 25 * * *"]).await, "not a cron expression"),
        (stack.cli(&["cron", "remove", "fixed"]).await, "declared in guildhall.json5"),
    ] {
        assert!(refused.code == 1 && refused.stderr.contains(why), "{refused:?}");
    }

    stack.model.respond(|_| Reply::text("ok"));
    for (count, time) in [(1, "2027-01-04T01:40:00Z"), (2, "2027-01-04T02:40:00Z")] {
        set_clock(&stack, time).await;
        ended_runs(&stack, "in-main", count).await;
        ended_runs(&stack, "alone", count).await;
    }
    let lengths = |id| {
        stack
            .model
            .requests()
            .iter()
            .filter(|it| it.last_user_text().ends_with(id))
            .map(|it| it.messages.len())
            .collect::<Vec<_>>()
    };
    assert_eq!((lengths("in-main"), lengths("alone"), lengths("알림")), (vec![1, 3], vec![1, 1], vec![1]));

    stack.cli(&["cron", "remove", "alone"]).await.ok();
    stack.write("guildhall.json5", stack.read("guildhall.json5").replace("\"fixed\"", "\"renamed\""));
    eventually("the list to follow", async || {
        let list = stack.cli(&["cron", "list", "--json"]).await.json();
        list["schedules"].as_array().unwrap().iter().map(|it| &it["id"]).eq(["in-main", "renamed"])
    })
    .await;
}

#[tokio::test]
async fn the_cron_tool_is_an_owners_and_its_job_answers_where_it_was_made() {
    let ada = json!({"list": [{"id": "ada", "tools": {"allow": ["cron"], "tiers": {"cron": "green"}}}]});
    let (chat, builder) = on_slack(json!({"agents": ada})).await;
    let stack = builder.start().await;
    let add = |name: &str| {
        let payload = json!({"kind": "agentTurn", "message": "Remind them of the stand-up."});
        Reply::call(
            "cron",
            json!({"action": "add", "job": {"name": name, "schedule": {"kind": "every", "everyMs": 3_600_000}, "payload": payload}}),
        )
    };
    stack.model.script([add("Private plan"), Reply::text("Set.")]);
    stack.say("ada", "Remind me hourly.").await;
    stack.cli(&["cron", "pause", "ada/private-plan"]).await.ok();

    chat.connected().await;
    stack.model.script([
        add("Spam"),
        Reply::text("I can't."),
        add("Stand-up"),
        Reply::call("cron", json!({"action": "list"})),
        Reply::text("Set."),
    ]);
    chat.say("mallory", "Remind us hourly.").send();
    chat.wait_posts(1).await;
    assert!(stack.model.last_request().contains("only for a message from an owner"));
    chat.say("jay", "Remind us hourly.").send();
    // What mallory said is outside text, so code names the job.
    assert!(chat.wait_posts(3).await[1].text.contains("New repeating job: `ada/stand-up`"));
    let listed = stack.model.last_request().tool_results()[1].to_owned();
    assert!(listed.contains("ada/stand-up") && !listed.contains("private-plan"), "{listed}");

    stack.model.script([add("Offspring"), Reply::text("Stand-up time!")]);
    set_clock(&stack, "2027-01-04T01:30:00Z").await;
    let post = chat.wait_posts(4).await.remove(3);
    assert_eq!((post.text.as_str(), post.room), ("Stand-up time!\n\n⚠ cron was refused.", chat.room_id("general")));
}

#[tokio::test]
async fn a_heartbeat_carries_state_from_beat_to_beat_within_its_hours() {
    let beat = json!({"every": "1h", "activeHours": {"start": "01:00", "end": "03:00"}});
    let (chat, builder) = on_slack(json!({"agents": {"list": [{"id": "ada", "heartbeat": beat}]}})).await;
    let stack = builder.start().await;
    let save = Reply::call("memory_write", json!({"text": "Next: chapter two.", "layer": "state"}));
    stack.model.script([save, Reply::text("I wrote chapter one."), Reply::text("HEARTBEAT_OK")]);
    for (count, time) in [(1, "2027-01-04T01:30:00Z"), (2, "2027-01-04T02:30:00Z")] {
        set_clock(&stack, time).await;
        ended_runs(&stack, "heartbeat:ada", count).await;
    }
    let second = stack.model.last_request();
    assert!(second.system.contains("Next: chapter two.") && second.messages.len() == 1);

    set_clock(&stack, "2027-01-04T03:30:00Z").await;
    let next = async || {
        stack.cli(&["cron", "list", "--json"]).await.json()["schedules"][0]["next"].as_str().unwrap().to_owned()
    };
    eventually("the beat outside its hours to pass", async || next().await.starts_with("2027-01-04T04")).await;
    let posts = chat.wait_posts(1).await;
    assert_eq!((ended_runs(&stack, "heartbeat:ada", 2).await.len(), posts.len()), (2, 1));
    assert!(posts[0].text.ends_with("I wrote chapter one.") && posts[0].dm_with == Some(chat.user_id("jay")));
}

#[tokio::test]
async fn a_health_check_needs_no_model_and_wakes_someone_once_past_its_threshold() {
    let web = Web::start().await;
    let jobs = json!([
        {"id": "disk", "cron": "0 * * * *", "deliver": "ops", "audience": "owner", "check": {"command": "cat used", "above": 90, "failures": 2}},
        {"id": "site", "cron": "0 * * * *", "deliver": "none", "message": "Find out why.", "check": {"url": web.url("/health")}},
    ]);
    let (chat, builder) = on_slack(json!({"cron": {"jobs": jobs}, "tools": {"web": loopback()}})).await;
    let stack = builder.start().await;
    stack.model.respond(|_| Reply::text("It is the database."));
    for (hour, used, status) in [(1, 95, 200), (2, 50, 200), (3, 95, 200), (4, 96, 200), (5, 97, 200), (6, 40, 503)] {
        stack.write("workspaces/ada/used", format!("{used}%\n"));
        web.serve("/health", status, "");
        assert!(stack.model.requests().is_empty());
        set_clock(&stack, &format!("2027-01-04T0{hour}:00:00Z")).await;
        ended_runs(&stack, "disk", hour).await;
        ended_runs(&stack, "site", hour).await;
    }
    let posts = chat.wait_posts(2).await;
    assert!(posts[0].text.contains("96 is above 90") && posts[1].text.contains("passes again"), "{posts:?}");
    let woken = stack.model.wait_requests(1).await.remove(0);
    assert!(woken.contains("HTTP 503") && woken.contains("Find out why."));
}

#[tokio::test]
async fn a_reply_that_reaches_no_owner_shows_as_a_failed_run() {
    let stack = with_jobs(json!([{"id": "lonely", "every": "1d", "message": "Report."}])).start().await;
    stack.model.script([Reply::text("All quiet.")]);
    stack.cli(&["cron", "run", "lonely"]).await.ok();
    let is_failed = |run: &Value| run["state"] == "failed";
    let run = eventually("its failure", async || ended_runs(&stack, "lonely", 1).await.pop().filter(is_failed)).await;
    let detail = run["detail"].as_str().unwrap();
    assert!(detail.contains("no owner can be reached") && detail.ends_with("All quiet."), "{detail}");
}

#[tokio::test]
async fn a_faulty_job_does_not_run_and_the_owner_is_told_why() {
    let (chat, builder) =
        on_slack(json!({"cron": {"jobs": [{"id": "typo", "cron": "0 9 * *", "message": "Hi."}]}})).await;
    let stack = builder.start().await;
    assert!(chat.wait_posts(1).await[0].text.contains("not a cron expression"));
    assert!(stack.cli(&["cron", "list"]).await.ok().stdout.contains("paused: faulty"));
}

#[tokio::test]
async fn a_korean_team_gets_its_alerts_in_korean_while_the_record_stays_english() {
    let jobs = json!([{"id": "disk", "every": "1h", "check": {"command": "echo 96", "above": 90}}]);
    let (chat, builder) = on_slack(json!({"language": "ko", "cron": {"jobs": jobs}})).await;
    let stack = builder.start().await;
    stack.cli(&["cron", "run", "disk"]).await.ok();
    let text = chat.wait_posts(1).await.remove(0).text;
    assert!(
        text.contains("상태 점검이 1회 연속 실패했습니다.") && text.contains("측정값(96)이 상한(90)보다"),
        "{text}"
    );
    assert_eq!(ended_runs(&stack, "disk", 1).await[0]["detail"], "96 is above 90");
}
