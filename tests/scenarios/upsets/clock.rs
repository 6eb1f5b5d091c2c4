use std::process::Command;

use guildhall_tests::{Reply, Stack, Value, eventually, json};
use jiff::Timestamp;

async fn next_run(stack: &Stack) -> Option<Timestamp> {
    stack.cli(&["cron", "list", "--json"]).await.json()["schedules"][0]["next"].as_str()?.parse().ok()
}

async fn read_a_file(stack: &Stack, user: &str) {
    stack.model.script([Reply::call("read", json!({"path": user})), Reply::text("done")]);
    stack.say_as(user, "ada", "go").await;
    stack.cli(&["audit", "verify"]).await.ok();
}

#[tokio::test]
#[ignore = "needs faketime"]
async fn a_clock_that_ran_a_year_ahead_for_a_moment_leaves_no_lasting_mark() {
    let job = json!({"id": "hourly", "agentId": "ada", "every": "1h", "message": "Go.", "deliver": "none"});
    let stack = Stack::with(json!({"cron": {"jobs": [job]}})).start().await;
    stack.model.respond(|_| Reply::text("ok"));
    read_a_file(&stack, "before").await;
    let (began, tomorrow) = (Timestamp::now(), Timestamp::now() + jiff::SignedDuration::from_hours(24));

    stack.process("up").stop().await;
    let library = Command::new("faketime").args(["-m", "now", "printenv", "LD_PRELOAD"]).output().unwrap().stdout;
    let mut up = stack.command(&["up"]);
    up.env("LD_PRELOAD", String::from_utf8(library).unwrap().trim());
    let ahead = stack.background(up.env("FAKETIME", "+365d").env("FAKETIME_DONT_FAKE_MONOTONIC", "1"));
    eventually("the job to run", async || stack.model.requests().len() == 3).await;
    eventually("the services", async || stack.cli(&["health"]).await.code == 0).await;
    read_a_file(&stack, "during").await;
    assert!(next_run(&stack).await.unwrap() > tomorrow);
    ahead.stop().await;

    stack.spawn("up").await;
    read_a_file(&stack, "after").await;
    eventually("the job to be due again", async || next_run(&stack).await.is_some_and(|next| next < tomorrow)).await;
    let log = stack.cli(&["audit", "export", "--kind", "tool"]).await.ok().json_lines();
    let time = |entry: &Value| entry["time"].as_str().unwrap().parse::<Timestamp>().unwrap();
    assert!(time(&log[1]) > tomorrow && (began..tomorrow).contains(&time(&log[2])), "{log:?}");
    for entry in &log {
        let day = |entry: &Value| entry["time"].as_str().unwrap()[..10].to_owned();
        let listed = stack.cli(&["audit", "export", "--kind", "tool", "--day", &day(entry)]).await.ok().json_lines();
        assert_eq!(listed, log.iter().filter(|it| day(it) == day(entry)).cloned().collect::<Vec<_>>());
    }
    let sessions = stack.cli(&["sessions", "list"]).await.ok().stdout;
    let places = ["after", "during", "before"].map(|user| sessions.find(user).expect(&sessions));
    assert!(places.is_sorted(), "{sessions}");
    assert!(stack.cli(&["explain", "--recent", "--all"]).await.ok().stdout.contains("before"));
}
